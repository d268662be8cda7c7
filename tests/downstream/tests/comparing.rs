//! A smoother that is written downstream, beside the built-in ones.

use downstream::{Dirichlet, SimpleGoodTuring};
use tallygram::compare::{self, Comparison, Outcome};
use tallygram::*;

fn run(comparison: Comparison) -> Result<Vec<Outcome>> {
    let parts = Split::new().apply(Input::from("../../examples/sample.txt").documents()?)?;
    comparison.run(&parts.train, &parts.test)
}

#[test]
fn it_is_in_the_table_and_the_plot() -> Result<()> {
    let mut comparison = Comparison::new().smoother("good-turing", SimpleGoodTuring);
    for mu in [1.0, 10.0] {
        comparison = comparison.smoother(format!("<mu & {mu}>"), Dirichlet { mu });
    }
    let outcomes = run(comparison)?;
    let perplexity = |name| {
        let row = outcomes.iter().find(|row| row.smoother == name && row.order == 3);
        row.and_then(|row| row.metrics.perplexity()).unwrap()
    };
    assert!(perplexity("kneser-ney") < perplexity("good-turing"));
    assert!(perplexity("good-turing") < perplexity("<mu & 1>"));

    let table = compare::table(&outcomes);
    let row = table.lines().rfind(|line| line.contains("<mu & 10>")).unwrap();
    assert!(row.contains(&format!(" {:.1} ", perplexity("<mu & 10>"))), "{table}");
    for markup in [compare::plot("the sample", &outcomes), compare::html(&outcomes)] {
        assert!(markup.contains(">&lt;mu &amp; 10&gt;<") && !markup.contains("<mu"));
    }
    Ok(())
}

#[test]
fn one_that_is_made_for_one_order_has_one_row() -> Result<()> {
    let outcomes = run(Comparison::new().smoother("mine", Interpolated::new([0.9, 0.5])?))?;
    let mine = outcomes.iter().filter(|row| row.smoother == "mine");
    assert_eq!(Vec::from_iter(mine.map(|row| row.order)), [2]);
    Ok(())
}

#[test]
fn a_taken_name_and_a_smoother_that_suits_no_order_are_refused() {
    let message = |name, mu| run(Comparison::new().smoother(name, Dirichlet { mu })).unwrap_err();
    assert!(message("katz", 1.0).to_string().contains("two are called 'katz'"));
    assert!(matches!(message("mine", 0.0), Error::Parameter { name: "mu", .. }));
}
