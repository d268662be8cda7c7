//! Distributions that a user's own ids index.

use tallygram::*;

use crate::common::{Dice, assert_near};
use crate::support::{Method, count_input, written};

#[test]
fn a_distribution_has_each_ids_probability_and_sums_to_one() {
    let mut dice = Dice::new(1);
    let line = |_| format!("{} {} {}\n", 2 * dice.below(9), 2 * dice.below(40), 2 * dice.below(5));
    let text = Input::from_text(String::from_iter((0..300).map(line))).token_ids(Some(99));
    let counts = count_input(text, 3).unwrap();
    for method in [Method::KneserNey, Method::Katz, Method::AddAlpha] {
        let model: Model = method.model(&counts);
        let model = model.with_tokenizer(Tokenizer::ids(Some(99)));
        let ids = TokenIds::new(&model).unwrap();
        for context in [&[][..], &[4], &[4, 10], &[7, 2], &[4, 99]] {
            let mut own = vec![BOS];
            ids.encode(context, &mut own);
            let state = model.state_after(&own);
            let mut probs = [0.0; 120];
            ids.fill(&model, &state, &mut probs).unwrap();
            assert_near(probs.iter().sum::<f32>().into(), 1.0, 1e-5);
            for (id, token) in [(2, "2"), (8, "8"), (99, "</s>")] {
                let expected =
                    model.step(&state, model.vocabulary().word_id(token)).0.prob().unwrap();
                assert_near(probs[id].into(), expected.into(), 1e-6);
            }
        }
        let numbers = Model::<u32>::from_bytes(written(|output| model.save(output))).unwrap();
        assert_eq!(numbers.prob([4], 2), model.prob(["4"], "2"));
    }
}
