//! Samples lines from a trigram model, and predicts the next word.

use tallygram::{Counter, KneserNey, LanguageModel, Model, Sampler, SparseCounter};

fn main() -> tallygram::Result<()> {
    let mut counter = SparseCounter::new(3)?;
    counter.add_text(include_str!("sample.txt"))?;
    let model: Model = counter.finish()?.estimate(&KneserNey::new())?;

    let seeded = || Sampler::new(&model, 7).exclude_unk().max_len(30);
    for (name, mut sampler) in [
        ("plain", seeded()),
        ("temperature 0.7", seeded().temperature(0.7)?),
        ("top-p 0.5", seeded().top_p(0.5)?),
        ("greedy", seeded().greedy()),
    ] {
        println!("{name:17}{}", sampler.text("the train")?);
    }

    println!("\nafter 'in the':");
    for next in model.top_k(&model.after(["in", "the"]), 5).unwrap_or_default() {
        println!("{:.3}  {}", next.prob(), model.vocabulary().spell(next.id));
    }
    Ok(())
}
