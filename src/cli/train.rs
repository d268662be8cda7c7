//! `train` and `count`.

use std::path::PathBuf;

use bytesize::ByteSize;
use clap::{Args, ValueEnum};

use super::options::{Destination, Reading, Tokenizing, input, is_standard, keep_inputs, output};
use super::terminal::Terminal;
use crate::arpa::write::no_arpa_form;
use crate::estimate::estimator::check_thresholds;
use crate::smooth::{
    AbsoluteDiscount, AddAlpha, Interpolated, Katz, KneserNey, Mle, Smoother, WittenBell,
};
use crate::{
    Counter, Counts, Error, Float, Input, Result, SparseCounter, Tokenizer, Vocabulary, Workspace,
};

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
    #[command(flatten)]
    corpus: Corpus,
}

#[derive(Args)]
struct Corpus {
    /// Text with one document on each line, or count shards
    #[arg(required = true, value_name = "CORPUS")]
    files: Vec<PathBuf>,
    /// The length of the longest n-grams [default: that of the shards, or 3]
    #[arg(long, value_name = "N")]
    order: Option<usize>,
    /// The inputs that are not shards are text counts, as SRILM's ngram-count -read takes them
    #[arg(long)]
    from_text_counts: bool,
    /// The most memory to use, such as 500M or 4G [default: most of what is available]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    memory: Option<usize>,
    /// Where tables go that do not fit in memory [default: the system's temporary folder]
    #[arg(long, value_name = "DIR")]
    temp_dir: Option<PathBuf>,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    tokenizing: Tokenizing,
    /// Know only the words in this list; the rest are <unk>
    #[arg(long, value_name = "FILE", help_heading = "Tokens")]
    vocab: Option<PathBuf>,
    /// Know only tokens seen at least this often; the rest are <unk>
    #[arg(long, value_name = "N", help_heading = "Tokens")]
    min_count: Option<u64>,
    /// Know only this many of the most frequent tokens; the rest are <unk>
    #[arg(long, value_name = "N", help_heading = "Tokens")]
    max_vocab: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Method {
    KneserNey,
    Katz,
    AbsoluteDiscount,
    WittenBell,
    Interpolated,
    AddAlpha,
    Mle,
}

#[derive(Args)]
#[command(next_help_heading = "Smoothing")]
struct Smoothing {
    /// How counts become probabilities
    #[arg(long, default_value = "kneser-ney")]
    smoother: Method,
    /// For kneser-ney, one discount or three (counts 1, 2, 3+); for absolute-discount, one [default: estimated]
    #[arg(long, value_name = "D", value_delimiter = ',', allow_negative_numbers = true)]
    discounts: Option<Vec<f64>>,
    /// For add-alpha, what is added to each count [default: 1]
    #[arg(long, allow_negative_numbers = true, conflicts_with = "tune")]
    alpha: Option<f64>,
    /// For interpolated, one weight for each order from 1, or one for all [default: 0.5]
    #[arg(
        long,
        value_name = "W",
        value_delimiter = ',',
        allow_negative_numbers = true,
        conflicts_with = "tune"
    )]
    weights: Option<Vec<f64>>,
    /// For katz, the highest count that is discounted [default: 5]
    #[arg(long, value_name = "K")]
    katz_threshold: Option<u64>,
    /// For interpolated and add-alpha, held-out text to fit the parameters on
    #[arg(long, value_name = "TEXT")]
    tune: Option<PathBuf>,
}

/// K, M, G and T are powers of 1024, as for lmplz and sort.
fn parse_size(text: &str) -> Result<usize, String> {
    let binary = text.ends_with(|c| "KMGTkmgt".contains(c));
    let size: ByteSize = format!("{text}{}", if binary { "iB" } else { "" })
        .parse()
        .map_err(|_| "use a size such as 500M or 4G")?;
    Ok(size.as_u64().try_into().unwrap_or(usize::MAX))
}

/// What the files of a [`Corpus`] turn out to be.
struct Survey {
    /// The order and tokenizer of the first shard.
    shard: Option<(usize, Tokenizer)>,
    texts: Vec<PathBuf>,
    /// The order asked for.
    order: usize,
}

impl Corpus {
    fn survey(&self, output: &std::path::Path) -> Result<Survey> {
        let (mut shard, mut texts) = (None, Vec::new());
        for file in &self.files {
            if !is_standard(file) {
                file.metadata().map_err(|error| Error::io("read", file, error))?;
            }
            match Counts::peek(file)? {
                Some(found) => shard = shard.or(Some(found)),
                None => texts.push(file.clone()),
            }
        }
        keep_inputs(output, texts.iter().chain(&self.vocab))?;
        let order = self.order.or(shard.as_ref().map(|(order, _)| *order)).unwrap_or(3);
        Ok(Survey { shard, texts, order })
    }

    fn count(&self, survey: &Survey, order: usize) -> Result<Counts> {
        let workspace =
            self.memory.map_or_else(|| Ok(Workspace::default()), Workspace::with_memory)?;
        let workspace = self.temp_dir.iter().try_fold(workspace, Workspace::temp_dir)?;
        // A BPE reads the text before it is counted, and a pipe can be read only once.
        let mut documents = Vec::new();
        for file in survey.texts.iter().filter(|_| self.tokenizing.learns()) {
            documents.append(&mut self.reading.input(file)?.documents()?);
        }
        let tokenizer = match &survey.shard {
            Some((_, tokenizer)) if !self.tokenizing.is_given() => tokenizer.clone(),
            _ => self.tokenizing.build(&documents)?,
        };
        let counter = match &self.vocab {
            Some(list) => SparseCounter::with_vocabulary(
                order,
                Vocabulary::from_word_list(self.reading.plain_input(list)?, tokenizer)?,
            )?,
            None => SparseCounter::new(order)?.tokenizer(tokenizer),
        };
        let mut counter = counter.workspace(workspace);
        if !documents.is_empty() {
            counter.read(Input::from_text({ documents }.join("\n")))?;
        }
        for file in &self.files {
            match survey.texts.contains(file) {
                true if self.tokenizing.learns() => {}
                true if self.from_text_counts => {
                    counter.read_text_counts(self.reading.plain_input(file)?)?
                }
                _ => counter.read(self.reading.input(file)?)?,
            }
        }
        let counts = counter.finish().map_err(|error| match error {
            Error::EmptyCorpus => {
                let names: Vec<_> = self
                    .files
                    .iter()
                    .map(|file| input(file).name().display().to_string())
                    .collect();
                Error::file(names.join(", "), error.to_string())
            }
            other => other,
        })?;
        match (self.min_count, self.max_vocab) {
            (None, None) => Ok(counts),
            (min_count, max_size) => counts.cut_vocabulary(min_count.unwrap_or(0), max_size),
        }
    }
}

impl Count {
    pub(super) fn run(&self) -> Result<()> {
        let (output, as_text) =
            (output(&self.output), self.to_text_counts || is_standard(&self.output));
        if !as_text {
            output.check_uncompressed()?;
        }
        output.check()?;
        let survey = self.corpus.survey(&self.output)?;
        let counts = self.corpus.count(&survey, survey.order)?;
        if as_text { counts.write_text(output) } else { counts.save(output) }
    }
}

impl Smoothing {
    /// The smoother with the parameters given, before any tuning.
    fn build<F: Float>(&self) -> Result<Box<dyn Smoother<str, F>>> {
        use Method as M;
        let flags: [(_, _, &[Method]); 5] = [
            ("--discounts", self.discounts.is_some(), &[M::KneserNey, M::AbsoluteDiscount]),
            ("--alpha", self.alpha.is_some(), &[M::AddAlpha]),
            ("--weights", self.weights.is_some(), &[M::Interpolated]),
            ("--katz-threshold", self.katz_threshold.is_some(), &[M::Katz]),
            ("--tune", self.tune.is_some(), &[M::Interpolated, M::AddAlpha]),
        ];
        if let Some((flag, _, methods)) =
            flags.iter().find(|(_, given, methods)| *given && !methods.contains(&self.smoother))
        {
            let names: Vec<_> = methods
                .iter()
                .filter_map(|m| Some(m.to_possible_value()?.get_name().to_owned()))
                .collect();
            return Err(Error::parameter(
                flag,
                format!("it needs --smoother {}", names.join(" or ")),
            ));
        }
        Ok(match (self.smoother, self.discounts.as_deref()) {
            (M::KneserNey, None) => Box::new(KneserNey::new()),
            (M::KneserNey, Some(&[all])) => Box::new(KneserNey::with_discounts([all; 3])?),
            (M::KneserNey, Some(&[one, two, more])) => {
                Box::new(KneserNey::with_discounts([one, two, more])?)
            }
            (M::AbsoluteDiscount, Some(&[all])) => Box::new(AbsoluteDiscount::with_discount(all)?),
            (_, Some(_)) => {
                return Err(Error::parameter("--discounts", "give one, or three for kneser-ney"));
            }
            (M::AbsoluteDiscount, None) => Box::new(AbsoluteDiscount::new()),
            (M::Katz, None) => {
                Box::new(self.katz_threshold.map_or(Ok(Katz::new()), Katz::with_threshold)?)
            }
            (M::WittenBell, None) => Box::new(WittenBell),
            (M::Interpolated, None) => Box::new(
                self.weights.clone().map_or(Ok(Interpolated::default()), Interpolated::new)?,
            ),
            (M::AddAlpha, None) => {
                Box::new(self.alpha.map_or(Ok(AddAlpha::default()), AddAlpha::new)?)
            }
            (M::Mle, None) => Box::new(Mle),
        })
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
        keep_inputs(&self.destination.output, &smoothing.tune)?;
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
        self.destination.write(&estimate)
    }
}
