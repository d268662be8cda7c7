//! The bigram tables of the documents `A A B` and `A B`, and their transition graph.
//!
//! The tables are comments in the DOT output, so all of it can be drawn:
//! `cargo run --example bigram_table | dot -Tsvg > bigrams.svg`

use tallygram::{AddAlpha, Counter, DenseCounter, DenseModel, Mle, Vocabulary};

fn main() -> tallygram::Result<()> {
    let vocabulary = Vocabulary::<char>::closed("ABC".chars())?.with_bos_as_outcome();
    let names: Vec<String> = vocabulary.outcomes().map(|id| vocabulary.spell(id).into()).collect();
    let mut counter = DenseCounter::new(2, vocabulary)?;
    counter.add("AAB".chars())?;
    counter.add("AB".chars())?;

    let print_table = |title: &str, cell: &dyn Fn([usize; 2]) -> String| {
        let columns: String = names.iter().map(|name| format!("{name:>7}")).collect();
        println!("// {title:8}{columns}");
        for (from, name) in names.iter().enumerate() {
            let cells: String =
                (0..names.len()).map(|to| format!("{:>7}", cell([from, to]))).collect();
            println!("// {name:8}{cells}");
        }
        println!();
    };
    print_table("counts", &|cell| counter.table()[cell].to_string());

    let counts = counter.finish()?;
    let mle = DenseModel::<char, f64>::new(&counts.estimate(&Mle)?)?;
    let add_one = DenseModel::<char, f64>::new(&counts.estimate(&AddAlpha::new(1.0)?)?)?;
    // Nothing ever followed C or </s>, so MLE leaves their rows undefined, which is not zero.
    print_table("MLE", &|[from, to]| match mle.defined()[[from]] {
        true => format!("{:.3}", mle.table()[[from, to]]),
        false => "-".into(),
    });
    print_table("add-one", &|cell| format!("{:.3}", add_one.table()[cell]));

    println!("digraph bigrams {{");
    for (cell, prob) in mle.table().indexed_iter().filter(|(_, prob)| **prob > 0.0) {
        println!("    {:?} -> {:?} [label=\"{prob:.2}\"];", names[cell[0]], names[cell[1]]);
    }
    println!("}}");
    Ok(())
}
