//! The `tallygram` command line, which only translates arguments into library calls. It is a
//! module so that the Python package can offer the same program. Needs the `cli` feature.

mod compare;
mod counting;
mod files;
mod filter;
mod generate;
mod inspect;
mod options;
mod paths;
mod reshape;
mod score;
mod smoothing;
mod terminal;
mod train;

use std::ffi::OsString;
use std::io::ErrorKind;
use std::ops::ControlFlow;

use clap::parser::ValueSource;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::terminal::Terminal;
#[cfg(unix)]
use crate::engine::runtime::interrupt::Interrupts;
use crate::{Error, Result, workers};

/// Train, evaluate and use n-gram language models.
#[derive(Parser)]
#[command(
    name = "tallygram",
    bin_name = "tallygram",
    version,
    max_term_width = 100,
    after_help = "\
Example:
  tallygram train corpus.txt --order 5 -o model.tg
  tallygram eval model.tg test.txt

Text has one document on each line and may be compressed. '-' is standard input or output."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Threads to use [default: one per core]
    #[arg(long, global = true, value_name = "N", display_order = 900)]
    threads: Option<usize>,
}

// Building only the chosen command saves 0.2 ms, of 3 on a small model.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Train a model on text or count shards
    Train(train::Train),
    /// Measure a model's perplexity on a text
    Eval(score::Eval),
    /// Score each line of a text
    ///
    /// Prints one tab-separated row for each input line: the total log10 probability, the perplexity,
    /// the number of tokens with </s>, and the number of unknown ones. A blank line is scored as </s>
    /// alone. An undefined figure is NaN.
    Score(score::Score),
    /// Keep or annotate the records of a corpus by their perplexity
    Filter(filter::Filter),
    /// Generate lines of text from a model
    Sample(generate::Sample),
    /// List the likeliest next tokens
    ///
    /// Prints a row for each token: the token, its probability and its log10 probability. With
    /// prefixes from standard input, a blank line ends each answer.
    Predict(generate::Predict),
    /// Compare every smoother at several orders on held-out text
    Compare(compare::Compare),
    /// Print counts and probabilities as a table of context by token
    Table(inspect::Table),
    /// Show how the probability of each token of a text arises
    ///
    /// A model shows the n-grams that it tries, and their back-off weights. A corpus or a count shard is
    /// trained on first, and also shows each order's count, discount and reserve in the formula.
    Explain(inspect::Explain),
    /// Count n-grams into a shard, or merge shards
    Count(train::Count),
    /// Shrink a model by relative entropy
    Prune(reshape::Prune),
    /// Interpolate models into one
    ///
    /// The models may differ in order and vocabulary. Each gives probability zero to a word that only
    /// the others know. The weights are equal unless given or tuned.
    Mix(reshape::Mix),
    /// Convert between ARPA, native and KenLM model files
    Convert(files::Convert),
    /// Describe a model
    Info(files::Info),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(tallygram completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// Runs the program with these arguments, the first of which is its name, and returns its exit
/// code: 0 for success, 2 for arguments that cannot be parsed, 1 for any other error.
pub fn run(arguments: impl IntoIterator<Item: Into<OsString> + Clone>) -> u8 {
    let (Cli { command, threads }, given) = match parse(arguments) {
        Ok(parsed) => parsed,
        Err(error) => {
            let _ = error.print();
            return error.exit_code() as u8;
        }
    };
    let terminal = Terminal::new(command.prints_as_it_goes());
    #[cfg(unix)]
    let interrupts = (!command.prints_as_it_goes()).then(Interrupts::catch);
    let watch = |progress| {
        terminal.show(progress);
        #[cfg(unix)]
        if interrupts.as_ref().is_some_and(Interrupts::has_come) {
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    };
    let result = workers::run(threads, || command.run(&given, &terminal), watch);
    terminal.finish();
    #[cfg(unix)]
    drop(interrupts);
    match result {
        Ok(()) => 0,
        Err(Error::Io { source, .. }) if source.kind() == ErrorKind::BrokenPipe => 0,
        Err(error) => {
            terminal.say(format_args!("error: {error}"));
            1
        }
    }
}

/// The arguments, and the ids of those that the command line gives to its command.
fn parse(
    arguments: impl IntoIterator<Item: Into<OsString> + Clone>,
) -> Result<(Cli, Vec<String>), clap::Error> {
    let mut program = Cli::command();
    let matches = program.try_get_matches_from_mut(arguments)?;
    let mut given = Vec::new();
    if let Some((name, own)) = matches.subcommand() {
        let ids = program
            .find_subcommand(name)
            .into_iter()
            .flat_map(clap::Command::get_arguments)
            .map(|argument| argument.get_id().as_str());
        given.extend(
            ids.filter(|id| own.value_source(id) == Some(ValueSource::CommandLine))
                .map(str::to_owned),
        );
    }
    Ok((Cli::from_arg_matches(&matches)?, given))
}

impl Command {
    fn prints_as_it_goes(&self) -> bool {
        match self {
            Self::Score(_) | Self::Sample(_) | Self::Predict(_) => true,
            Self::Filter(filter) => paths::is_standard(&filter.output),
            _ => false,
        }
    }

    fn run(self, given: &[String], terminal: &Terminal) -> Result<()> {
        match self {
            Self::Train(command) => command.run(terminal),
            Self::Eval(command) => options::with_model(&command, terminal),
            Self::Score(command) => options::with_model(&command, terminal),
            Self::Filter(command) => options::with_model(&command, terminal),
            Self::Sample(command) => options::with_model(&command, terminal),
            Self::Predict(command) => options::with_model(&command, terminal),
            Self::Compare(command) => command.run(terminal),
            Self::Table(command) => command.run(terminal),
            Self::Explain(command) => command.run(given, terminal),
            Self::Count(command) => command.run(terminal),
            Self::Prune(command) => options::with_model(&command, terminal),
            Self::Mix(command) => command.run(terminal),
            Self::Convert(command) => command.run(terminal),
            Self::Info(command) => options::with_model(&command, terminal),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "tallygram", &mut script);
                terminal.print(&String::from_utf8_lossy(&script))
            }
        }
    }
}
