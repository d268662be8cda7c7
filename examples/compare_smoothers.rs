//! Trains every built-in smoother and one of our own on 75% of a corpus, and prints their
//! perplexities on the rest.
//!
//! `cargo run --example compare_smoothers [CORPUS] [PLOT.svg]`

use tallygram::compare::{self, Comparison};
use tallygram::smooth::{Order, Rule};
use tallygram::{Input, Output, Result, Smoother, Split};

/// Every context reserves the weight of this many tokens for the shorter one.
struct Dirichlet(f32);

impl Smoother for Dirichlet {
    fn name(&self) -> String {
        format!("dirichlet (mu {})", self.0)
    }

    fn rule(&self, _: &Order<'_, str>) -> Result<Rule<'_, f32>> {
        Ok(Rule::interpolated(|_row, _kept| self.0))
    }
}

fn main() -> Result<()> {
    let mut arguments = std::env::args_os().skip(1);
    let sample = || Input::from_text(include_str!("sample.txt"));
    let corpus = arguments.next().map_or_else(sample, Input::from);
    let name = corpus.name().display().to_string();
    let parts = Split::new().apply(corpus.documents()?)?;

    let comparison = Comparison::new().orders([1, 2, 3]).smoother("dirichlet", Dirichlet(10.0));
    let outcomes = comparison.run(&parts.train, &parts.test)?;
    print!("{}", compare::table(&outcomes));
    if let Some(path) = arguments.next() {
        Output::from(path).write_text(&compare::plot(&name, &outcomes))?;
    }
    Ok(())
}
