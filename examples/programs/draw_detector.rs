//! Draws the input of the README's picture: `cargo run --release --example draw_detector -- OUT.png`.

use std::f64::consts::TAU;
use std::fs::File;

use anyhow::{Context, Result};
use fastrand::Rng;

const WIDTH: usize = 900;
const HEIGHT: usize = 300;

struct Canvas(Vec<u8>);

impl Canvas {
    fn dot(&mut self, (x, y): (f64, f64), radius: f64) {
        for row in (y - radius) as usize..HEIGHT.min((y + radius + 1.0) as usize) {
            for column in (x - radius) as usize..WIDTH.min((x + radius + 1.0) as usize) {
                if (column as f64 - x).hypot(row as f64 - y) <= radius {
                    self.0[row * WIDTH + column] = 255;
                }
            }
        }
    }

    /// A particle's track, whose curvature starts at `bend` and grows as it slows.
    fn track(&mut self, mut at: (f64, f64), mut heading: f64, bend: f64, steps: u32, radius: f64) {
        for step in 0..steps {
            self.dot(at, radius);
            heading += bend / (1.0 - f64::from(step) / f64::from(steps + 10)).sqrt();
            at = (at.0 + heading.cos(), at.1 + heading.sin());
        }
    }
}

fn main() -> Result<()> {
    let path = std::env::args_os().nth(1).context("usage: draw_detector OUT.png")?;
    let (mut canvas, mut random) = (Canvas(vec![0; WIDTH * HEIGHT]), Rng::with_seed(5));
    canvas.track((190.0, 45.0), 0.0, 0.0095, 1900, 2.2);
    canvas.track((720.0, 255.0), 0.0, -0.0125, 1200, 2.2);
    for cluster in 0..260 {
        let at = (random.f64() * WIDTH as f64, random.f64() * HEIGHT as f64);
        let (steps, radius) = match cluster % 10 {
            0 => (random.u32(30..90), 1.6),
            1 => (2, 4.0 + 3.0 * random.f64()),
            _ => (random.u32(1..9), 1.5 + 1.5 * random.f64()),
        };
        canvas.track(at, random.f64() * TAU, (random.f64() - 0.5) * 0.04, steps, radius);
    }
    let encoder = png::Encoder::new(File::create_new(path)?, WIDTH as u32, HEIGHT as u32);
    Ok(encoder.write_header()?.write_image_data(&canvas.0)?)
}
