//! Writing ARPA.

use std::f64::consts::LOG10_E;

use super::extras::Extras;
use crate::error::{Error, Result};
use crate::estimate::Estimate;
use crate::float::Float;
use crate::formats::listing::{Line, Listing, Spellings};
use crate::io::content::Content;
use crate::io::output::Output;
use crate::vocabulary::token::Spell;

/// Why a model whose unseen contexts are undefined is not written as ARPA.
pub(crate) fn no_arpa_form() -> Error {
    Error::Incompatible(
        "an MLE model has no ARPA form, because ARPA and KenLM cannot say that a context is undefined; \
         write a native file (such as NAME.tg) or choose another smoother"
            .into(),
    )
}

impl<T: Spell + ?Sized, F: Float> Estimate<T, F> {
    /// Writes ARPA, whatever the output's name: tab-separated, sorted, with every back-off.
    ///
    /// # Errors
    /// If the estimate is MLE, which has no ARPA form, or the [`Output`] fails or is refused.
    pub fn write_arpa<'a>(&self, output: impl Into<Output<'a>>) -> Result<()> {
        if self.origin.seen_contexts_only {
            return Err(no_arpa_form());
        }
        let spellings = Spellings::of_model(&self.vocabulary);
        let extras = self.extras(spellings.escaped)?;
        output.into().write(Content::Arpa, |sink| {
            sink.put(self.header(extras.is_some()).as_bytes())?;
            for (level, ln_probs) in self.ln_probs.iter().enumerate() {
                let ln_probs = &ln_probs[..];
                let ln_backoffs = self.ln_backoffs.get(level).map(|c| &c[..]);
                sink.put(format!("\n\\{}-grams:\n", level + 1).as_bytes())?;
                self.trie.workspace.each(
                    "Writing",
                    &self.trie.even_chunks(level)?,
                    |chunk, listing: &mut Listing| {
                        listing.write(
                            &self.trie,
                            level,
                            chunk,
                            &spellings,
                            #[inline(always)]
                            |index, line| {
                                write_log10(line, ln_probs[index]);
                                line.put(b"\t");
                                line.ngram();
                                if let Some(ln_backoffs) = ln_backoffs {
                                    line.put(b"\t");
                                    write_log10(line, ln_backoffs[index]);
                                }
                                line.put(b"\n");
                            },
                        );
                        Ok(())
                    },
                    |_, listing| sink.put(listing.text()),
                )?;
            }
            self.trie.check()?;
            sink.put(b"\n\\end\\\n")?;
            extras.map_or(Ok(()), |extras| sink.put(&extras.to_white_space()))
        })
    }

    /// Whether a weight is zero, other than the probability of a BOS that is no outcome.
    fn has_zeros(&self) -> Result<bool> {
        let unigrams = &self.ln_probs[0][self.vocabulary.outcomes().start as usize..];
        let others = self.ln_probs[1..].iter().chain(&self.ln_backoffs).map(|column| &column[..]);
        let workspace = &self.trie.workspace;
        let parts = others.chain([unigrams]).flat_map(|all| all.chunks(4 * workspace.chunk_len()));
        let mut has_zeros = false;
        self.trie.workspace.each(
            "Writing",
            &Vec::from_iter(parts),
            |part, found: &mut bool| {
                // Without an early exit, the loop is vectorised.
                *found = part.iter().fold(false, |found, &ln| found | (ln == F::neg_infinity()));
                Ok(())
            },
            |_, found| {
                has_zeros |= *found;
                Ok(())
            },
        )?;
        Ok(has_zeros)
    }

    /// `None` if plain ARPA says all.
    fn extras(&self, escaped: bool) -> Result<Option<Extras>> {
        let mut settings = self.vocabulary.settings();
        settings.unk.take_if(|unk| unk == "<UNK>");
        let extras = Extras { settings, escaped, zeros: self.has_zeros()? };
        Ok(Some(extras).filter(|extras| *extras != Extras::default()))
    }

    fn header(&self, has_extras: bool) -> String {
        let mut header = String::from("\\data\\\n");
        for (count, n) in self.ngrams().into_iter().zip(1..) {
            let announcement = if has_extras && n == 1 { "0" } else { "" };
            header += &format!("ngram {n}={announcement}{count}\n");
        }
        header
    }
}

#[inline(always)]
fn write_log10<F: Float>(line: &mut Line<'_>, ln: F) {
    let log10 = ln.as_f64() * LOG10_E;
    if size_of::<F>() == 4 && log10.abs() < 9.9 {
        let (text, len) = seven_decimals(log10);
        line.put_start(&text, len);
    } else if log10.is_finite() {
        line.put(zmij::Buffer::new().format_finite(log10).as_bytes());
    } else {
        line.put(b"-99");
    }
}

/// The four digits of each number below 10,000, one to a byte, the first in the lowest.
static DIGITS: [u32; 10_000] = {
    let mut table = [0; 10_000];
    let mut n = 0;
    while n < 10_000 {
        table[n as usize] = (n / 1000) | (n / 100 % 10) << 8 | (n / 10 % 10) << 16 | (n % 10) << 24;
        n += 1;
    }
    table
};

/// `value`, which is between -10 and 10, to seven decimals without trailing zeros: the text and
/// its length. It is off by at most 5e-8, at a fraction of a general printer's cost.
#[inline(always)]
fn seven_decimals(value: f64) -> ([u8; 16], usize) {
    let scaled = (value.abs() * 1e7 + 0.5) as u32;
    let [high, low] =
        [(scaled / 10_000).min(9999), scaled % 10_000].map(|four| DIGITS[four as usize]);
    // Eight digits, one to a byte, the units lowest. So trailing zeros are the highest bytes.
    let digits = u64::from(high) | u64::from(low) << 32;
    let decimals = 7 - ((digits | 1).leading_zeros() / 8) as usize;
    let ascii = u128::from(digits | 0x3030_3030_3030_3030);
    let text = ascii & 0xff | u128::from(b'.') << 8 | (ascii >> 8) << 16;
    let negative = (value < 0.0) & (scaled > 0);
    let text = std::hint::select_unpredictable(negative, text << 8 | u128::from(b'-'), text);
    (text.to_le_bytes(), usize::from(negative) + 1 + usize::from(decimals > 0) + decimals)
}

#[cfg(test)]
mod tests {
    #[test]
    fn seven_decimals_agrees_with_the_standard_printer() {
        for step in (-98_999_999..99_000_000).step_by(9973).chain([-10_000_000, -1, 0, 10]) {
            let value = f64::from(step) / 1e7;
            let (text, len) = super::seven_decimals(value);
            let expected = format!("{value:.7}");
            assert_eq!(
                &text[..len],
                expected.trim_end_matches('0').trim_end_matches('.').as_bytes()
            );
        }
    }
}
