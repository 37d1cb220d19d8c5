//! From a PNG to lit and dark pixels, and from labels to a coloured PNG.

use std::io::Cursor;

use anyhow::{Context, Result, ensure};
use png::{ColorType, Decoder, Encoder, Transformations};

/// The most pixels that a picture may have.
pub const MAX_PIXELS: usize = 1 << 26;

const BACKGROUND: [u8; 3] = [13, 17, 23];

/// A picture whose pixels are lit or dark.
pub struct Mask {
    /// The number of pixels in a row.
    pub width: usize,
    /// The pixels, row by row.
    pub lit: Vec<bool>,
}

impl Mask {
    /// Decodes a PNG of any colour type and depth, and says which pixels it took to be lit.
    ///
    /// If most pixels are transparent, the opaque ones are lit. Otherwise the lit ones are the
    /// opaque pixels on the rarer side of `threshold`, a brightness from 0 to 255.
    pub fn from_png(file: &[u8], threshold: u8) -> Result<(Self, &'static str)> {
        let mut decoder = Decoder::new(Cursor::new(file));
        decoder.set_transformations(Transformations::normalize_to_color8());
        let mut reader = decoder.read_info().context("it is not a valid PNG")?;
        let (width, height) = (reader.info().width as usize, reader.info().height as usize);
        ensure!(
            width * height <= MAX_PIXELS,
            "it is {width} x {height} pixels, and the limit is {MAX_PIXELS} in all"
        );
        let mut samples = vec![0; reader.output_buffer_size().context("it is too large")?];
        let frame = reader.next_frame(&mut samples).context("its pixels are damaged")?;
        let pixels = samples.chunks_exact(frame.color_type.samples());
        let bright: Vec<Option<bool>> =
            pixels.map(|pixel| brightness(pixel).map(|value| value >= threshold)).collect();

        let count = |kind| bright.iter().filter(|&&pixel| pixel == kind).count();
        let (rule, is_lit): (_, fn(Option<bool>) -> bool) = if 2 * count(None) > bright.len() {
            ("opaque", |pixel| pixel.is_some())
        } else if count(Some(true)) <= count(Some(false)) {
            ("bright", |pixel| pixel == Some(true))
        } else {
            ("dark", |pixel| pixel == Some(false))
        };
        Ok((Self { width, lit: bright.into_iter().map(is_lit).collect() }, rule))
    }

    /// The number of rows.
    pub fn height(&self) -> usize {
        self.lit.len() / self.width
    }
}

/// The luma of a grey or RGB pixel, or `None` if it is more than half transparent.
fn brightness(pixel: &[u8]) -> Option<u8> {
    match *pixel {
        [_, alpha] | [_, _, _, alpha] if alpha < 128 => None,
        [red, green, blue, ..] => {
            let [red, green, blue] = [red, green, blue].map(u32::from);
            Some(((299 * red + 587 * green + 114 * blue) / 1000) as u8)
        }
        _ => pixel.first().copied(),
    }
}

/// A PNG in which each label has a colour of its own.
pub fn colour(width: usize, labels: &[Option<u32>]) -> Result<Vec<u8>> {
    let samples: Vec<u8> = labels.iter().flat_map(|label| label.map_or(BACKGROUND, hue)).collect();
    let mut file = Vec::new();
    let mut encoder = Encoder::new(&mut file, width as u32, (labels.len() / width) as u32);
    encoder.set_color(ColorType::Rgb);
    encoder.set_compression(png::Compression::High);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&samples)?;
    writer.finish()?;
    Ok(file)
}

/// Steps round the colour wheel by the golden angle, so that close labels look different.
fn hue(label: u32) -> [u8; 3] {
    let turn = (f64::from(label) * 0.618_033_988_75).fract();
    [0.0, 1.0, 2.0]
        .map(|third| (165.0 + 90.0 * (std::f64::consts::TAU * (turn - third / 3.0)).cos()) as u8)
}
