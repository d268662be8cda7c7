//! Tokens that are not text: a model of a shop's usual sessions finds the odd step in a new one.

use tallygram::{Counter, LanguageModel, Model, SparseCounter, WittenBell};

use self::Event::{AddToCart, LogIn, LogOut, Pay, Search, View};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Event {
    LogIn,
    Search,
    View,
    AddToCart,
    Pay,
    LogOut,
}

fn main() -> tallygram::Result<()> {
    let usual: [&[Event]; 4] = [
        &[LogIn, Search, View, AddToCart, Pay, LogOut],
        &[LogIn, Search, View, View, LogOut],
        &[LogIn, View, AddToCart, Search, View, AddToCart, Pay, LogOut],
        &[LogIn, Search, Search, View, AddToCart, Pay, LogOut],
    ];
    let mut counter = SparseCounter::<Event>::new(3)?;
    usual.into_iter().try_for_each(|session| counter.add(session))?;
    let model: Model<Event> = counter.finish()?.estimate(&WittenBell)?;

    let mut state = model.start();
    for event in [LogIn, Search, View, Pay, LogOut] {
        let (score, next) = model.step(&state, model.vocabulary().id(&event));
        let prob = score.prob().unwrap_or(0.0);
        println!("{prob:.3}  {event:?}{}", if prob < 0.05 { "  <- unusual" } else { "" });
        state = next;
    }
    Ok(())
}
