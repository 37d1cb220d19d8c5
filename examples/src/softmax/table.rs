//! From the bytes of a file to its rows of numbers.

use anyhow::{Context, Result, bail, ensure};

use crate::program::{decode, lines};

/// Reads a row from each line that has a number.
///
/// Semicolons, tabs or commas part the cells of a file, and spaces part the numbers in a cell. A comma
/// inside a cell is a decimal comma, if the file leaves no doubt of that.
pub fn parse(bytes: &[u8]) -> Result<Vec<Vec<f32>>> {
    let text = decode(bytes)?.replace('−', "-");
    let lines = lines(&text);
    let separator = match () {
        () if text.contains(';') => b';',
        () if lines.iter().any(|line| has_cells_between_tabs(line)) => b'\t',
        () => b',',
    };
    let mut rows = Vec::new();
    for (number, line) in (1..).zip(lines) {
        // Excel's hint of the separator.
        if number > 1 || !line.starts_with("sep=") {
            rows.push((number, words(line, separator).with_context(|| format!("line {number}"))?));
        }
    }
    rows.retain(|(_, words)| !words.is_empty());

    let mut all = rows.iter().flat_map(|(_, words)| words);
    let commas_are_decimal = !text.contains('.')
        && all.any(|word| has_decimal_comma(word) && !may_be_thousands(word, ','));
    let value = |word: &String| {
        ensure!(!word.is_empty(), "a cell is empty: write -inf to give it no share");
        ensure!(
            commas_are_decimal || !has_decimal_comma(word),
            "{word:?} may have a decimal comma or a separator: write decimals with a point, and \
             thousands with no mark"
        );
        word.replace(',', ".").parse().ok().with_context(|| format!("{word:?} is no number"))
    };
    if let Some((number, words)) = rows.first()
        && words.iter().all(|word| word.replace(',', ".").parse::<f32>().is_err())
        && words.iter().any(|word| word.contains(char::is_alphabetic))
    {
        bail!("line {number} has no number: remove any title or header above the rows");
    }
    let row = |(number, words): &(usize, Vec<String>)| {
        words.iter().map(value).collect::<Result<_>>().with_context(|| format!("line {number}"))
    };
    rows.iter().map(row).collect()
}

/// Tabs beside commas, or at the ends of a line, only pad it.
fn has_cells_between_tabs(line: &str) -> bool {
    line.split(',').any(|cell| cell.trim().contains('\t'))
}

/// The text of each number in a line. An empty cell gives an empty one, unless no number follows.
fn words(line: &str, separator: u8) -> Result<Vec<String>> {
    if separator == b',' {
        let spaced: Vec<&str> = line.split_whitespace().map(|it| it.trim_matches(',')).collect();
        if let Some(word) = spaced.iter().find(|word| has_decimal_comma(word)) {
            ensure!(
                spaced.iter().filter(|word| !word.is_empty()).count() == 1,
                "{word:?} may be two numbers, or one with a decimal comma: write decimals with a \
                 point, and part all numbers alike"
            );
        }
    }
    let mut format = csv::ReaderBuilder::new();
    format.has_headers(false).delimiter(separator).trim(csv::Trim::All);
    let record = format.from_reader(line.as_bytes()).into_records().next().transpose()?;
    let mut cells: Vec<&str> = record.iter().flatten().collect();
    while cells.pop_if(|cell| cell.is_empty()).is_some() {}

    let mut words = Vec::new();
    for &cell in &cells {
        ensure!(
            cells.len() == 1 || !may_be_thousands(cell, ' '),
            "{cell:?} may be one number or several: write thousands with no space"
        );
        // The CSV reader leaves the quotes that follow a space.
        let unquoted = cell.split_ascii_whitespace().map(|word| {
            word.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(word)
        });
        words.extend(unquoted.chain(cell.is_empty().then_some("")).map(String::from));
    }
    Ok(words)
}

/// Whether `word` is a number once its comma is a point.
fn has_decimal_comma(word: &str) -> bool {
    word.contains(',') && word.replace(',', ".").parse::<f32>().is_ok()
}

/// Whether `text` starts as 1,234 does, with `mark` for the comma.
fn may_be_thousands(text: &str, mark: char) -> bool {
    text.trim_start_matches(['-', '+']).split_once(mark).is_some_and(|(lead, rest)| {
        !lead.starts_with('0')
            && lead.parse::<u16>().is_ok_and(|lead| lead < 1000)
            && rest.bytes().take_while(u8::is_ascii_digit).count() == 3
    })
}
