//! `train` and `count`.

use std::path::PathBuf;

use clap::Args;

use super::corpus::Corpus;
use super::options::{Destination, is_standard, keep_inputs, output};
use super::smoothing::{Method, Smoothing};
use super::terminal::Terminal;
use crate::arpa::write::no_arpa_form;
use crate::estimate::estimator::check_thresholds;
use crate::io::content::Content;
use crate::smooth::{AddAlpha, Interpolated};
use crate::{Error, Float, Input, Result};

/// Train a model on text or count shards
#[derive(Args)]
#[command(after_help = "Examples:
  tallygram train corpus.txt --order 5 -o model.arpa
  tallygram train part1.gz part2.gz --order 5 --prune 0,0,1 --memory 1G -o model.tg")]
pub(super) struct Train {
    #[command(flatten)]
    destination: Destination,
    /// Bits in each weight
    #[arg(long, value_name = "BITS", default_value = "32", value_parser = ["32", "64"])]
    precision: String,
    /// Leave out n-grams seen at most this often, by order from 1; the last number repeats
    #[arg(long, value_name = "COUNTS", value_delimiter = ',')]
    prune: Vec<u64>,
    #[command(flatten)]
    corpus: Corpus,
    #[command(flatten)]
    smoothing: Smoothing,
}

/// Count n-grams into a shard, or merge shards
#[derive(Args)]
#[command(after_help = "Examples:
  tallygram count monday.txt --order 5 -o week.counts
  tallygram count week.counts tuesday.txt -o week.counts")]
pub(super) struct Count {
    /// Where to write the shard; '-' gives text counts
    #[arg(short, long, value_name = "COUNTS")]
    output: PathBuf,
    /// Write text counts, as SRILM's ngram-count -write does
    #[arg(long)]
    to_text_counts: bool,
    /// Replace a file that is not counts, or is read-only
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    corpus: Corpus,
}

impl Count {
    pub(super) fn run(&self, terminal: &Terminal) -> Result<()> {
        let (output, as_text) = (
            output(&self.output).force(self.force),
            self.to_text_counts || is_standard(&self.output),
        );
        if output.is_arpa() && !output.is_stdout() {
            return Err(Error::file(
                &self.output,
                "counts are not an ARPA model; use train, or another name",
            ));
        }
        output.check_for(if as_text { Content::TextCounts } else { Content::Shard })?;
        let survey = self.corpus.survey(&self.output)?;
        let counts = self.corpus.count(&survey, survey.order)?;
        let written = if as_text { counts.write_text(output) } else { counts.save(output) };
        written.inspect(|()| survey.report(terminal))
    }
}

impl Train {
    pub(super) fn run(&self, terminal: &Terminal) -> Result<()> {
        if self.precision == "64" {
            self.train::<f64>(terminal)
        } else {
            self.train::<f32>(terminal)
        }
    }

    fn train<F: Float>(&self, terminal: &Terminal) -> Result<()> {
        let (corpus, smoothing) = (&self.corpus, &self.smoothing);
        let survey = corpus.survey(&self.destination.output)?;
        let order = survey.order;
        crate::trie::check_order(order)?;
        let mut smoother = smoothing.build::<F>()?;
        if smoothing.smoother == Method::Mle && self.destination.is_arpa() {
            return Err(no_arpa_form());
        }
        check_thresholds(&self.prune, order)?;
        keep_inputs(&self.destination.output, corpus.files.iter().chain(&smoothing.tune))?;
        self.destination.check()?;
        let held_out = smoothing
            .tune
            .as_ref()
            .map(|file| corpus.reading.input(file)?.documents())
            .transpose()?;

        let counts =
            corpus.count(&survey, survey.shard.as_ref().map_or(order, |(order, _)| *order))?;
        if let Some(documents) = held_out {
            let ids = counts.vocabulary().encode_all(Input::from_text(documents.join("\n")))?;
            smoother = match smoothing.smoother {
                Method::AddAlpha => Box::new(AddAlpha::fit(&counts, order, &ids)?),
                _ => Box::new(Interpolated::fit(&counts, order, &ids)?),
            };
            terminal.note(&[format!("fitted {}", smoother.name())]);
        }
        let estimate = counts.estimator().order(order).prune(&*self.prune).run(&*smoother)?;
        drop(counts);
        terminal.note(estimate.notices());
        self.destination.write(&estimate).inspect(|()| survey.report(terminal))
    }
}
