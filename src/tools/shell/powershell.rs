//! A PowerShell script. Nothing here can parse or confine one, so it always asks.

use std::path::PathBuf;

use base64::Engine;

use super::run::{on_path, start};
use super::{ShellExec, running};
use crate::gate::Step;
use crate::outcome::{Result, Status};
use crate::policy::{Finding, Kind};
use crate::process::reaper;
use crate::tools::{Effect, PlanContext};

/// A command line has 32,767 characters, and this takes 8 for every 3.
const LONGEST: usize = 11_000;

pub fn plan(_: &PlanContext, ShellExec { command, .. }: ShellExec, cwd: Option<PathBuf>) -> Result<Step<Effect>> {
    if command.encode_utf16().count() > LONGEST {
        return Err(Status::TooLarge
            .because(format!("A command has at most {LONGEST} characters. Write it to a file, and run that.")));
    }
    let finding = Finding::grave(Kind::Execute, "it runs in PowerShell, unconfined, so it can reach all that you can");
    let mut step = running(&command, cwd.as_deref(), String::new());
    step.facts.findings.push(finding);
    Ok(step.doing(move |cx| {
        let program = ["pwsh.exe", "powershell.exe"].into_iter().find_map(|name| on_path(&cx.settings, name));
        let program = program.ok_or_else(|| Status::Unavailable.because("PowerShell is not installed."))?;
        let mut reaper = reaper::attached(program, false);
        // Encoded, no quote in it can mean something else on the way. `-EncodedCommand` would make errors XML.
        let script = format!(
            "$ProgressPreference = 'SilentlyContinue'; [Console]::OutputEncoding = [Text.UTF8Encoding]::new()\n\
             {command}\nif (-not $?) {{ exit [Math]::Max(1, [int]$LASTEXITCODE) }}"
        );
        let bytes: Vec<u8> = script.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let encoded = base64::engine::general_purpose::STANDARD.encode(bytes);
        // The default policy would refuse npm.ps1.
        reaper.args("-NoProfile -NonInteractive -InputFormat None -ExecutionPolicy RemoteSigned -Command".split(' '));
        reaper
            .arg(format!("iex ([Text.Encoding]::Unicode.GetString([Convert]::FromBase64String('{encoded}')))"))
            .current_dir(cwd.unwrap_or_else(std::env::temp_dir));
        let mut wait = start(cx, reaper, false)?;
        loop {
            if let Some(reply) = wait(cx) {
                return Ok(reply);
            }
        }
    }))
}
