//! `filter`.

use std::path::PathBuf;

use clap::{ArgGroup, Args};

use super::options::{ModelFile, ModelReading, Reading, TokenizingArgs, UsesModel};
use super::paths::{input, output};
use super::score::{check_input, warn_if_mostly_unknown};
use super::terminal::Terminal;
use crate::tasks::{Opening, Tokenizing};
use crate::{Buckets, Error, Float, Model, Output, Outputs, Result};

#[derive(Args)]
#[command(group = ArgGroup::new("task").required(true).multiple(true), after_help = "Examples:
  tallygram filter model.tg crawl.txt.gz -o clean.txt.gz --max-perplexity 500
  tallygram filter model.tg crawl.jsonl --field text --annotate -o scored.jsonl
  tallygram filter model.tg shards -o best --field text --keep-fraction 0.3")]
pub(super) struct Filter {
    #[command(flatten)]
    model: ModelFile,
    /// Lines of text, JSON Lines, CSV, TSV or Parquet, or a folder of such files
    input: PathBuf,
    /// Where to write the records, a folder for a folder; compressed if the name ends in .gz, .zst, .xz or .bz2
    #[arg(short, long, default_value = "-")]
    pub(super) output: PathBuf,
    /// Drop records below this perplexity
    #[arg(long, value_name = "A", group = "task", allow_negative_numbers = true)]
    min_perplexity: Option<f64>,
    /// Drop records above this perplexity
    #[arg(long, value_name = "B", group = "task", allow_negative_numbers = true)]
    max_perplexity: Option<f64>,
    /// Keep the best so much of the whole corpus, such as 0.3
    #[arg(long, value_name = "F", group = "task", allow_negative_numbers = true)]
    keep_fraction: Option<f64>,
    /// Rank and annotate by the cross-entropy less that under this model, to pick text of MODEL's domain
    #[arg(long, value_name = "GENERAL")]
    against: Option<PathBuf>,
    /// Drop records whose difference of cross-entropies is above this, in nats for each token
    #[arg(
        long,
        value_name = "D",
        group = "task",
        requires = "against",
        allow_negative_numbers = true
    )]
    max_difference: Option<f64>,
    /// Add the perplexity to each record: before a line of text, or as the member or column "perplexity"
    #[arg(long, group = "task")]
    annotate: bool,
    /// The member or column that --annotate adds [default: perplexity, or cross_entropy_difference]
    #[arg(long, value_name = "NAME", requires_all = ["annotate", "field"])]
    key: Option<String>,
    /// Annotate, and add CCNet's "bucket" too: head, middle or tail, parting at 30% and 60% of the corpus, or at two given figures
    #[arg(long, value_name = "HEAD,MIDDLE", group = "task", num_args = 0..=1, require_equals = true, value_delimiter = ',')]
    buckets: Option<Vec<f64>>,
    /// Where to write the records that are dropped
    #[arg(long, value_name = "OUTPUT")]
    rejected: Option<PathBuf>,
    /// Count a record that cannot be read and set it aside, instead of stopping
    #[arg(long)]
    skip_bad: bool,
    /// Where --skip-bad sets records aside [default: the output's name and .bad, or standard error]
    #[arg(long, value_name = "OUTPUT", requires = "skip_bad")]
    bad: Option<PathBuf>,
    /// Replace a file that is not text or is read-only, or files in a folder that no filter wrote
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    tokenizing: TokenizingArgs,
}

impl Filter {
    /// All but the general model.
    fn filter(&self) -> Result<crate::Filter> {
        let filter = crate::Filter::new(self.min_perplexity, self.max_perplexity)?;
        let filter =
            filter.annotate(self.annotate || self.buckets.is_some()).skip_bad(self.skip_bad);
        let filter = self.key.as_deref().into_iter().fold(filter, crate::Filter::key);
        let filter =
            self.keep_fraction.into_iter().try_fold(filter, crate::Filter::keep_fraction)?;
        let filter =
            self.max_difference.into_iter().try_fold(filter, crate::Filter::max_difference)?;
        match self.buckets.as_deref() {
            None => Ok(filter),
            Some([]) => filter.buckets(Buckets::OfCorpus),
            Some(&[head, middle]) => filter.buckets(Buckets::At(head, middle)),
            Some(_) => {
                Err(Error::parameter("--buckets", "give two figures, as in --buckets=340,610"))
            }
        }
    }

    fn outputs(&self) -> Result<Outputs<'static>> {
        let to = |path: &PathBuf| output(path).force(self.force);
        let to_terminal = self.skip_bad && to(&self.output).path().is_none();
        let bad = to_terminal.then(|| Output::to_writer("standard error", std::io::stderr()));
        let bad = self.bad.as_ref().map(to).or(bad);
        Outputs { kept: to(&self.output), rejected: self.rejected.as_ref().map(to), bad }
            .settled(&self.filter()?)
    }
}

impl UsesModel for Filter {
    fn file(&self) -> (&ModelFile, ModelReading<'_>) {
        (&self.model, ModelReading::WithText(&self.reading))
    }

    fn tokenizing(&self) -> Tokenizing {
        self.tokenizing.tokenizing()
    }

    fn check(&self) -> Result<()> {
        let outputs = self.outputs()?;
        if input(&self.input).is_folder() {
            return Ok(());
        }
        check_input(&self.reading, &self.input, &self.output)?;
        outputs.all().try_for_each(|output| {
            let existing = output.existing();
            for model in [&self.model.model].into_iter().chain(&self.against) {
                existing.keep(&input(model))?;
            }
            self.tokenizing().keep_file(&existing)?;
            output.check()
        })
    }

    fn run<F: Float>(&self, model: &Model<str, F>, terminal: &Terminal) -> Result<()> {
        let mut filter = self.filter()?;
        if let Some(path) = &self.against {
            let opening = Opening {
                lazy: self.model.lazy,
                tokenizing: self.tokenizing(),
                ..Opening::default()
            };
            filter = filter.against(opening.model(self.reading.model(path)?)?);
        }
        let outputs = self.outputs()?;
        let bad = outputs.bad.as_ref().map(|output| output.name().to_owned()).unwrap_or_default();
        let done = filter.run_corpus(model, self.reading.input(&self.input)?, outputs)?;
        warn_if_mostly_unknown(model, done.oov, done.tokens, terminal);
        let mut summary = format!("kept {} of {} records", done.kept, done.records);
        if done.shards > 0 {
            summary += &format!(" in {} shard(s)", done.shards);
        }
        if done.finished_before > 0 {
            summary += &format!(", {} of them finished before", done.finished_before);
        }
        if done.bad > 0 {
            summary += &format!("; set {} bad record(s) aside in {}", done.bad, bad.display());
        }
        terminal.say(format_args!("{summary}"));
        Ok(())
    }
}
