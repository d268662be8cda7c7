//! `table` and `explain`.

use std::path::{Path, PathBuf};

use clap::Args;

use super::counting::CountingArgs;
use super::paths::{check_picture, is_standard, output};
use super::smoothing::SmoothingArgs;
use super::terminal::Terminal;
use crate::inspect::{Explanation, Selection};
use crate::io::prose::Purpose;
use crate::tasks::{Corpus, Method, Opening, Training};
use crate::{AnyModel, Error, Float, Input, Model, Result, WithoutMarkers};

#[derive(Args)]
#[command(
    mut_arg("smoother", |smoother| smoother.default_value(Method::Mle.name())),
    after_help = "Examples:
  tallygram table toy.txt --closed --smoother add-alpha --plot table.svg
  tallygram table corpus.txt --tokens 'the train is late'"
)]
pub(super) struct Table {
    /// Text with one document on each line, or count shards
    #[arg(required = true, value_name = "CORPUS")]
    files: Vec<PathBuf>,
    /// The length of the n-grams
    #[arg(long, value_name = "N", default_value_t = 2)]
    order: usize,
    /// Show the N most frequent tokens [default: all of up to 30, and otherwise 10]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Show these tokens, with spaces between them; ␠ is a space within one
    #[arg(long, value_name = "TOKENS", conflicts_with = "top")]
    tokens: Option<String>,
    /// Print JSON, with null for a row that has no distribution
    #[arg(long)]
    json: bool,
    /// Also draw the probabilities as a heat map
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    /// Replace a file that is not a plot, or is read-only
    #[arg(long, requires = "plot")]
    force: bool,
    #[command(flatten)]
    counting: CountingArgs,
    #[command(flatten)]
    smoothing: SmoothingArgs,
}

fn training(
    order: Option<usize>,
    counting: &CountingArgs,
    smoothing: &SmoothingArgs,
) -> Result<Training> {
    Ok(Training {
        counting: counting.counting(order)?,
        smoothing: smoothing.smoothing(counting)?,
        ..Training::default()
    })
}

impl Table {
    pub(super) fn run(&self, terminal: &Terminal) -> Result<()> {
        let selection = match (&self.tokens, self.top) {
            (Some(tokens), _) => Selection::Tokens(
                tokens.split_ascii_whitespace().map(|token| token.replace('␠', " ")).collect(),
            ),
            (None, top) => top.map_or(Selection::Default, Selection::Top),
        };
        selection.check()?;
        let mut training = training(Some(self.order), &self.counting, &self.smoothing)?;
        let mut corpus = self.counting.corpus(&self.files)?;
        let picture = self.plot.as_deref().map(|path| output(path).force(self.force));
        if let Some(picture) = &picture {
            let others = training.counting.word_list.iter_mut().chain(&mut training.smoothing.tune);
            check_picture(picture, others.chain([&mut corpus]))?;
        }
        let table = training.recipe::<f64>(corpus)?.table(&selection)?;
        picture.map(|picture| picture.write_text(&table.heat_map())).transpose()?;
        if self.json { terminal.print_json(&table) } else { terminal.print(&table.to_string()) }
    }
}

#[derive(Args)]
#[command(after_help = "Examples:
  tallygram explain model.tg 'the train is late .'
  tallygram explain corpus.txt 'the train is late .' --order 2 --smoother witten-bell")]
pub(super) struct Explain {
    /// A model, a count shard, or text with one document on each line
    model: PathBuf,
    /// The text itself, or the name of a file that holds it
    #[arg(default_value = "-")]
    text: String,
    /// The length of the longest n-grams [default: that of the shard, or 3]
    #[arg(long, value_name = "N")]
    order: Option<usize>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    counting: CountingArgs,
    #[command(flatten)]
    smoothing: SmoothingArgs,
}

/// The arguments of `explain` that a model which is trained already can use.
const FOR_MODELS: [&str; 13] = [
    "model",
    "text",
    "json",
    "threads",
    "encoding",
    "field",
    "plain_text",
    "running_text",
    "no_markers",
    "tokenizer",
    "lowercase",
    "nfc",
    "normalize",
];

impl Explain {
    /// `given` has the ids of the arguments that are on the command line.
    pub(super) fn run(&self, given: &[String], terminal: &Terminal) -> Result<()> {
        let text = self.text()?;
        let explanation = if self.is_model() {
            if let Some(id) = given.iter().find(|id| !FOR_MODELS.contains(&id.as_str())) {
                let flag = id.replace('_', "-");
                let problem = format!(
                    "it is a model, and --{flag} is for training; give its corpus or counts instead"
                );
                return Err(Error::file(&self.model, problem));
            }
            let tokenizing = self.counting.tokenizing.tokenizing();
            let opening = Opening { tokenizing, ..Default::default() };
            match opening.model(self.counting.reading.model(&self.model)?)? {
                AnyModel::Single(model) => self.explain(&model, &text)?,
                AnyModel::Double(model) => self.explain(&model, &text)?,
            }
        } else {
            let corpus = self.counting.corpus(std::slice::from_ref(&self.model))?;
            training(self.order, &self.counting, &self.smoothing)?
                .recipe::<f64>(corpus)?
                .explain(&text)?
        };
        if self.json {
            terminal.print_json(&explanation)
        } else {
            terminal.print(&explanation.to_string())
        }
    }

    fn explain<F: Float>(&self, model: &Model<str, F>, text: &str) -> Result<Explanation> {
        match self.counting.documents.no_markers {
            true => Explanation::new(&WithoutMarkers(model), text),
            false => Explanation::new(model, text),
        }
    }

    /// A pipe cannot be looked into without consuming it, and is taken for a model.
    fn is_model(&self) -> bool {
        !self.model.is_file() || Input::content_at(&self.model, None).is_model()
    }

    fn text(&self) -> Result<String> {
        let path = Path::new(&self.text);
        if !(is_standard(path) || path.is_file()) {
            return Ok(self.text.clone());
        }
        Ok(Corpus::from(self.counting.text(path)?).documents(Purpose::Scoring)?.join("\n"))
    }
}
