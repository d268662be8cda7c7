//! Writing ARPA.

use std::f64::consts::LOG10_E;

use super::decimal::{self, Text};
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
                    |chunk, (listing, [probs, backoffs]): &mut (Listing, [Numbers; 2])| {
                        let ln_probs = &ln_probs[chunk.entries.clone()];
                        let ln_backoffs = ln_backoffs.map(|all| &all[chunk.entries.clone()]);
                        probs.print(ln_probs);
                        backoffs.print(ln_backoffs.unwrap_or_default());
                        listing.write(
                            &self.trie,
                            level,
                            chunk,
                            &spellings,
                            #[inline(always)]
                            |index, line| {
                                let at = index - chunk.entries.start;
                                probs.put(line, ln_probs, at);
                                line.put(b"\t");
                                line.ngram();
                                if let Some(ln_backoffs) = ln_backoffs {
                                    line.put(b"\t");
                                    backoffs.put(line, ln_backoffs, at);
                                }
                                line.put(b"\n");
                            },
                        );
                        Ok(())
                    },
                    |_, (listing, _)| sink.put(listing.text()),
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

/// The weights of one chunk, as base-10 logs. Printing them in loops of their own takes a third less
/// time than printing each within its line.
#[derive(Default)]
struct Numbers {
    scaled: Vec<i32>,
    /// Empty for a weight that seven decimals do not serve.
    texts: Vec<Text>,
}

impl Numbers {
    fn print<F: Float>(&mut self, logs: &[F]) {
        // Seven decimals are off by at most 5e-8, which suits only the lower precision.
        let scale = if size_of::<F>() == 4 { LOG10_E } else { f64::NAN };
        self.scaled.clear();
        self.scaled.extend(logs.iter().map(|ln| decimal::ten_millionths(ln.as_f64() * scale)));
        self.texts.clear();
        self.texts.extend(self.scaled.iter().map(|&scaled| decimal::print(scaled)));
    }

    /// Appends number `at` of the `logs` that were printed.
    #[inline(always)]
    fn put<F: Float>(&self, line: &mut Line<'_>, logs: &[F], at: usize) {
        match self.texts[at].padded() {
            (_, 0) if logs[at].is_finite() => {
                line.put(zmij::Buffer::new().format_finite(logs[at].as_f64() * LOG10_E).as_bytes());
            }
            (_, 0) => line.put(b"-99"),
            (text, len) => line.put_start(text, len),
        }
    }
}
