//! A counter that is written downstream.

use downstream::Window;
use tallygram::*;

const SAMPLE: &str = "../../examples/sample.txt";

#[test]
fn the_window_forgets_old_documents() -> Result<()> {
    let mut window: Window = Window::new(2, 3);
    window.add_text("rain falls\nrain falls\nrain stops")?;
    assert_eq!(window.counts()?.count_of(["rain", "falls"]), 2);
    window.add_weighted(["rain", "stops"], 2.0)?;
    let model = window.finish()?.model(&Mle)?;
    assert_eq!(model.prob(["rain"], "falls"), Some(0.0));
    assert_eq!(model.prob(["rain"], "stops"), Some(1.0));
    Ok(())
}

#[test]
fn it_gives_the_counts_of_the_documents_that_are_left() -> Result<()> {
    let mut window: Window = Window::new(4, 300);
    window.read(SAMPLE)?;
    let mut counter = SparseCounter::with_vocabulary(4, window.vocabulary().clone())?;
    counter.add_text(&Input::from(SAMPLE).documents()?[700..].join("\n"))?;
    assert!(window.finish()?.entries().eq(counter.finish()?.entries()));
    Ok(())
}

#[test]
fn it_refuses_bad_ids_and_fractions() {
    let mut window: Window = Window::new(2, 3);
    assert!(window.add_ids(&[EOS]).is_err());
    assert!(window.add_weighted(["rain"], 0.5).is_err());
    assert!(matches!(window.finish(), Err(Error::EmptyCorpus)));
}
