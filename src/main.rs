fn main() -> std::process::ExitCode {
    deskgate::main()
}
