//! `sample` and `predict`.

use clap::Args;

use super::options::{ModelFile, ModelReading, TokenizingArgs, UsesModel, WordArgs};
use super::paths::{input, output};
use super::score::push_number;
use super::terminal::Terminal;
use crate::inspect::page::visible;
use crate::io::content::Content;
use crate::tasks::Tokenizing;
use crate::{Error, Float, LanguageModel, Model, Result, Sampler};

#[derive(Args)]
#[command(
    after_help = "Example:\n  tallygram sample model.tg --lines 5 --seed 7 --prompt 'the river' --top-p 0.9"
)]
pub(super) struct Sample {
    #[command(flatten)]
    model: ModelFile,
    #[command(flatten)]
    words: WordArgs,
    #[command(flatten)]
    tokenizing: TokenizingArgs,
    /// One seed gives one text
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// How many lines to generate
    #[arg(long, value_name = "N", default_value_t = 10)]
    lines: u64,
    /// Text that each line starts with
    #[arg(long, value_name = "P", default_value = "", hide_default_value = true)]
    prompt: String,
    /// Below 1 favours likely tokens, and above 1 unlikely ones
    #[arg(long, value_name = "T", default_value_t = 1.0, allow_negative_numbers = true)]
    temperature: f64,
    /// Draw only among the K likeliest tokens
    #[arg(long, value_name = "K")]
    top_k: Option<usize>,
    /// Draw only among the likeliest tokens that together have probability P
    #[arg(long, value_name = "P", default_value_t = 1.0, allow_negative_numbers = true)]
    top_p: f64,
    /// Always take the likeliest token
    #[arg(long, conflicts_with_all = ["top_k", "top_p", "temperature"])]
    greedy: bool,
    /// Never draw <unk>
    #[arg(long)]
    no_unk: bool,
    /// End a line after this many tokens
    #[arg(long, value_name = "N", default_value_t = 1000)]
    max_tokens: usize,
}

impl UsesModel for Sample {
    fn file(&self) -> (&ModelFile, ModelReading<'_>) {
        (&self.model, ModelReading::Alone(&self.words))
    }

    fn tokenizing(&self) -> Tokenizing {
        self.tokenizing.tokenizing()
    }

    fn run<F: Float>(&self, model: &Model<str, F>, _: &Terminal) -> Result<()> {
        let sampler = Sampler::new(model, self.seed).max_len(self.max_tokens);
        let sampler = sampler.temperature(self.temperature)?.top_p(self.top_p)?;
        let sampler = self.top_k.into_iter().try_fold(sampler, Sampler::top_k)?;
        let sampler = if self.greedy { sampler.greedy() } else { sampler };
        let mut sampler = if self.no_unk { sampler.exclude_unk() } else { sampler };
        output("-".as_ref()).write(Content::Text, |sink| {
            // A subword or byte model can draw a line break, which would split the line.
            (0..self.lines).try_for_each(|_| {
                sink.put((sampler.text(&self.prompt)?.replace(['\n', '\r'], " ") + "\n").as_bytes())
            })
        })?;
        model.check()
    }
}

#[derive(Args)]
#[command(after_help = "Examples:
  tallygram predict model.tg 'the train is' --top 5
  tallygram predict model.tg 'the train is l' --complete")]
pub(super) struct Predict {
    #[command(flatten)]
    model: ModelFile,
    #[command(flatten)]
    words: WordArgs,
    #[command(flatten)]
    tokenizing: TokenizingArgs,
    /// The start of a line [default: each line of standard input]
    prefix: Option<String>,
    /// How many tokens to list
    #[arg(long, visible_alias = "top-k", value_name = "K", default_value = "10", value_parser = clap::value_parser!(u32).range(1..))]
    top: u32,
    /// Take the last word as partly typed, and list its completions
    #[arg(long)]
    complete: bool,
}

impl Predict {
    fn answer<F: Float>(&self, model: &Model<str, F>, prefix: &str) -> Result<String> {
        let mut rows = String::new();
        for prediction in model.predict(prefix, self.top as usize, self.complete)? {
            rows.push_str(&visible(&model.vocabulary().show(prediction.id)));
            rows.extend([
                "\t",
                zmij::Buffer::new().format(prediction.prob().as_f64() as f32),
                "\t",
            ]);
            push_number(&mut rows, Some(prediction.ln_prob.as_f64() * std::f64::consts::LOG10_E));
            rows.push('\n');
        }
        Ok(rows)
    }
}

impl UsesModel for Predict {
    fn file(&self) -> (&ModelFile, ModelReading<'_>) {
        (&self.model, ModelReading::Alone(&self.words))
    }

    fn tokenizing(&self) -> Tokenizing {
        self.tokenizing.tokenizing()
    }

    fn run<F: Float>(&self, model: &Model<str, F>, terminal: &Terminal) -> Result<()> {
        if let Some(prefix) = self.prefix.as_deref().filter(|&prefix| prefix != "-") {
            return terminal.print(&self.answer(model, prefix)?);
        }
        output("-".as_ref()).write(Content::Text, |sink| {
            input("-".as_ref()).for_each(|prefix| {
                let rows = match self.answer(model, prefix) {
                    Err(undefined @ Error::Undefined) => {
                        terminal.note(&[undefined.to_string()]);
                        String::new()
                    }
                    rows => rows?,
                };
                sink.put_now((rows + "\n").as_bytes())
            })
        })
    }
}
