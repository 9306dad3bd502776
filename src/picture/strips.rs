//! Works on a picture in strips of rows, on several cores.

/// Small enough that a strip stays in the cache between being scaled and being encoded.
pub const STRIP: u32 = 64;
const MOST_THREADS: usize = 4;

/// What `work` makes of each strip, from the top. It is given the strip's first row and its number of rows.
pub fn map<T: Send>(height: u32, work: impl Fn(u32, u32) -> Option<T> + Sync) -> Option<Vec<T>> {
    let strips = |tops: &[u32]| tops.iter().map(|top| work(*top, STRIP.min(height - top))).collect::<Option<Vec<_>>>();
    let tops: Vec<u32> = (0..height).step_by(STRIP as usize).collect();
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
    let mut shares = tops.chunks(tops.len().div_ceil(threads).max(1));
    let all = std::thread::scope(|scope| {
        let own = shares.next()?;
        let others: Vec<_> = shares.map(|share| scope.spawn(|| strips(share))).collect();
        [strips(own)].into_iter().chain(others.into_iter().map(|other| other.join().ok()?)).collect::<Option<Vec<_>>>()
    })?;
    Some(all.into_iter().flatten().collect())
}
