//! Between the screen's pixels and those of the full screenshot, in which the agent gives every coordinate.

use serde::Deserialize;

use crate::geometry::{Point, Rect};
use crate::outcome::{Result, invalid};

const LONGEST_SIDE: f64 = 1568.0;
const MOST_PIXELS: f64 = 1_200_000.0;

/// A point of the full screenshot.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Spot(pub i32, pub i32);

#[derive(Clone, Copy, Debug)]
pub struct View {
    screen: Rect,
    pub width: i32,
    pub height: i32,
}

/// The size at which an area of the screen is sent. Models scale larger pictures themselves, which would shift clicks.
pub fn fitted(area: Rect) -> (i32, i32) {
    let (w, h) = (f64::from(area.w), f64::from(area.h));
    let scale = (LONGEST_SIDE / w.max(h)).min((MOST_PIXELS / (w * h)).sqrt());
    if scale >= 1.0 {
        return (area.w, area.h);
    }
    // A multiple of 16 keeps the usual screen shapes exact.
    let width = (w * scale + 1e-6) as i32;
    let width = if width >= 320 { width - width % 16 } else { width.max(1) };
    (width, ((h * f64::from(width) / w).round().min(h * scale + 1e-6) as i32).max(1))
}

impl View {
    pub fn of(screen: Rect) -> Self {
        let (width, height) = fitted(screen);
        Self { screen, width, height }
    }

    /// The screen pixel in the middle of what the picture's pixel shows.
    pub fn point(self, Spot(x, y): Spot) -> Result<Point> {
        if !Rect::new(0, 0, self.width, self.height).contains(Point { x, y }) {
            return Err(self.outside(format!("The point [{x}, {y}]")));
        }
        let along = |at: i32, screen: i32, picture: i32| stretch(2 * at + 1, screen, 2 * picture);
        let (x, y) = (along(x, self.screen.w, self.width), along(y, self.screen.h, self.height));
        Ok(Point { x: self.screen.x + x, y: self.screen.y + y })
    }

    /// A region `[left, top, right, bottom]` of the picture, on the screen.
    pub fn rect(self, region: [i32; 4]) -> Result<Rect> {
        let [left, top, right, bottom] = region;
        if left >= right || top >= bottom {
            let what = format!("The region {region:?} is empty: it is [left, top, right, bottom].");
            return Err(invalid(what));
        }
        if left < 0 || top < 0 || right > self.width || bottom > self.height {
            return Err(self.outside(format!("The region {region:?}")));
        }
        let (x, y) = (|at| stretch(at, self.screen.w, self.width), |at| stretch(at, self.screen.h, self.height));
        Ok(Rect::between(x(left), y(top), x(right), y(bottom)).moved(self.screen.x, self.screen.y))
    }

    pub fn spot(self, point: Point) -> [i32; 2] {
        let along = |at: i32, picture: i32, screen: i32| stretch(2 * at + 1, picture, 2 * screen);
        let Rect { x, y, w, h } = self.screen;
        [along(point.x - x, self.width, w), along(point.y - y, self.height, h)]
    }

    pub fn region(self, rect: Rect) -> [i32; 4] {
        let [left, top] = self.spot(Point { x: rect.x, y: rect.y });
        let [right, bottom] = self.spot(Point { x: rect.right() - 1, y: rect.bottom() - 1 });
        [left, top, right + 1, bottom + 1]
    }

    fn outside(self, what: String) -> crate::outcome::Refusal {
        invalid(format!("{what} is outside the screenshot, which is {}x{}.", self.width, self.height))
    }
}

fn stretch(value: i32, times: i32, over: i32) -> i32 {
    (i64::from(value) * i64::from(times)).div_euclid(i64::from(over.max(1))) as i32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pictures_fit_and_keep_their_shape() {
        for (w, h, size) in
            [(1920, 1080, (1456, 819)), (3840, 2160, (1456, 819)), (1280, 800, (1280, 800)), (5760, 1080, (1568, 294))]
        {
            assert_eq!(fitted(Rect::new(0, 0, w, h)), size);
        }
        let (width, height) = fitted(Rect::new(0, 0, 3, 4000));
        assert!(width == 1 && height <= 1568);
    }

    #[test]
    fn every_spot_maps_to_a_point_that_it_shows() {
        for screen in [Rect::new(0, 0, 3840, 2160), Rect::new(-1920, -120, 4480, 1440), Rect::new(0, 0, 800, 600)] {
            let view = View::of(screen);
            for (x, y) in (0..view.width).map(|x| (x, x % view.height)) {
                let point = view.point(Spot(x, y)).unwrap();
                assert!(screen.contains(point) && view.spot(point) == [x, y], "{screen:?} {x} {y}");
            }
            assert!(view.point(Spot(view.width, 0)).is_err() && view.point(Spot(0, -1)).is_err());
            assert_eq!(view.rect(view.region(screen)).unwrap(), screen);
        }
    }
}
