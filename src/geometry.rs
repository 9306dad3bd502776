//! Points and rectangles on the screen, in its own pixels.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Point {
    pub x: i32,
    pub y: i32,
}

impl Point {
    pub fn is_near(self, other: Self, pixels: i32) -> bool {
        (self.x - other.x).abs() <= pixels && (self.y - other.y).abs() <= pixels
    }
}

/// Edges are kept within a range in which no sum or product of them overflows, whatever an app reports.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rect {
    pub x: i32,
    pub y: i32,
    pub w: i32,
    pub h: i32,
}

impl Rect {
    pub fn new(x: impl Into<i32>, y: impl Into<i32>, w: impl Into<i32>, h: impl Into<i32>) -> Self {
        const FAR: i32 = 1 << 26;
        let (x, y) = (x.into().clamp(-FAR, FAR), y.into().clamp(-FAR, FAR));
        Self { x, y, w: w.into().clamp(0, FAR), h: h.into().clamp(0, FAR) }
    }

    /// The smallest that holds them all.
    pub fn around(all: &[Self]) -> Option<Self> {
        let both = |a: Self, b: Self| {
            Self::between(a.x.min(b.x), a.y.min(b.y), a.right().max(b.right()), a.bottom().max(b.bottom()))
        };
        all.iter().copied().reduce(both)
    }

    pub fn between(left: i32, top: i32, right: i32, bottom: i32) -> Self {
        Self::new(left, top, right.saturating_sub(left), bottom.saturating_sub(top))
    }

    pub fn right(self) -> i32 {
        self.x + self.w
    }

    pub fn bottom(self) -> i32 {
        self.y + self.h
    }

    pub fn is_empty(self) -> bool {
        self.w == 0 || self.h == 0
    }

    pub fn area(self) -> i64 {
        i64::from(self.w) * i64::from(self.h)
    }

    pub fn centre(self) -> Point {
        Point { x: self.x + self.w / 2, y: self.y + self.h / 2 }
    }

    pub fn contains(self, point: Point) -> bool {
        (self.x..self.right()).contains(&point.x) && (self.y..self.bottom()).contains(&point.y)
    }

    pub fn encloses(self, other: Self) -> bool {
        self.x <= other.x && self.y <= other.y && self.right() >= other.right() && self.bottom() >= other.bottom()
    }

    pub fn moved(self, dx: i32, dy: i32) -> Self {
        Self::new(self.x + dx, self.y + dy, self.w, self.h)
    }

    /// Negative amounts shrink it.
    pub fn grown(self, dx: i32, dy: i32) -> Self {
        Self::new(self.x - dx, self.y - dy, self.w + 2 * dx, self.h + 2 * dy)
    }

    pub fn overlap(self, other: Self) -> Option<Self> {
        let (right, bottom) = (self.right().min(other.right()), self.bottom().min(other.bottom()));
        Some(Self::between(self.x.max(other.x), self.y.max(other.y), right, bottom)).filter(|rect| !rect.is_empty())
    }

    /// What is left of it outside `hole`.
    pub fn without(self, hole: Self) -> Vec<Self> {
        let Some(hole) = self.overlap(hole) else { return vec![self] };
        let parts = [
            Self::between(self.x, self.y, self.right(), hole.y),
            Self::between(self.x, hole.bottom(), self.right(), self.bottom()),
            Self::between(self.x, hole.y, hole.x, hole.bottom()),
            Self::between(hole.right(), hole.y, self.right(), hole.bottom()),
        ];
        parts.into_iter().filter(|part| !part.is_empty()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cutting_a_hole_keeps_exactly_the_other_pixels() {
        let whole = Rect::new(2, 2, 4, 4);
        let grid = || (0..8).flat_map(|x| (0..8).map(move |y| Point { x, y }));
        for hole in grid().flat_map(|at| [Rect::new(at.x, at.y, 2, 1), Rect::new(at.x, at.y, 7, 7)]) {
            let parts = whole.without(hole);
            for point in grid() {
                let count = parts.iter().filter(|part| part.contains(point)).count();
                assert_eq!(count, usize::from(whole.contains(point) && !hole.contains(point)));
            }
        }
    }
}
