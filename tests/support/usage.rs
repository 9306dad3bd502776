//! What a process uses.

fn read(pid: u32, name: &str) -> String {
    std::fs::read_to_string(format!("/proc/{pid}/{name}")).unwrap()
}

fn megabytes(pid: u32, name: &str) -> f64 {
    let status = read(pid, "status");
    let line = status.lines().find_map(|line| line.strip_prefix(name)).unwrap();
    line.trim_end_matches("kB").trim().parse::<f64>().unwrap() / 1024.0
}

/// Resident, in MB.
pub fn memory(pid: u32) -> f64 {
    megabytes(pid, "VmRSS:")
}

/// The same without the pages of mapped files, which processes share and the system takes back at will.
pub fn own_memory(pid: u32) -> f64 {
    memory(pid) - megabytes(pid, "RssFile:")
}

/// The most that has been resident.
#[allow(dead_code, reason = "only the benchmark uses it")]
pub fn peak(pid: u32) -> f64 {
    megabytes(pid, "VmHWM:")
}

pub fn descriptors(pid: u32) -> usize {
    std::fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count()
}

/// The first child of a process's first thread.
pub fn child(pid: u32) -> u32 {
    read(pid, &format!("task/{pid}/children")).split_whitespace().next().unwrap().parse().unwrap()
}

/// Of the files in a folder and below, in MB.
pub fn disk(folder: &std::path::Path) -> f64 {
    let size = |entry: std::fs::DirEntry| match entry.metadata() {
        Ok(found) if found.is_dir() => disk(&entry.path()),
        found => found.map_or(0.0, |found| found.len() as f64 / 1e6),
    };
    std::fs::read_dir(folder).unwrap().flatten().map(size).sum()
}
