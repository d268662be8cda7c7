//! The parameters of [`Fitted`] as JSON.

use std::collections::HashMap;

use serde::Deserialize;
use wide::f32x16;

use super::Fitted;
use super::formula::{COEFFICIENTS, FEATURES, Formula};
use crate::{Error, Input, Output, Result};

const VERSION: u32 = 1;

#[rustfmt::skip]
const COEFFICIENT_NAMES: [&str; COEFFICIENTS] = [
    "c=1", "c=2", "c>=3", "c-3", "sqrt(c-3)", "r-c", "ln(1+r-c)", "c=1,r>1",
    "q", "sqrt(q)", "c=1:q^1/4", "(c-1)sqrt(q)", "ln(1+r-c)sqrt(q)",
    "reserve:discounts", "reserve:1", "reserve:sqrt(c-3)",
];

#[rustfmt::skip]
const FEATURE_NAMES: [&str; FEATURES] = [
    "total", "distinct", "n1", "n2", "n3", "repeats", "log_repeats", "echoes",
    "covered", "uncovered", "roots", "mean_root", "single_root",
    "first_rarity", "last_rarity", "successor_rarity",
    "one_successor", "one_count", "starts_document", "constant",
];

#[derive(Deserialize)]
struct Stored {
    version: u32,
    unseen_factor: f32,
    /// From order 2.
    orders: Vec<StoredOrder>,
}

#[derive(Deserialize)]
struct StoredOrder {
    discounts: [f32; 3],
    weights: HashMap<String, [f32; COEFFICIENTS]>,
}

impl Fitted {
    /// The parameters as JSON: for each order from 2 and each feature, a weight for each coefficient.
    pub fn to_json(&self) -> String {
        let order = |formula: &Formula| {
            let rows = FEATURE_NAMES.iter().zip(formula.weights);
            let rows =
                rows.map(|(name, weights)| format!("\n    \"{name}\": {:?}", weights.to_array()));
            format!(
                "\n  {{\"discounts\": {:?}, \"weights\": {{{}\n  }}}}",
                formula.discounts,
                Vec::from_iter(rows).join(",")
            )
        };
        format!(
            "{{\"smoother\": \"fitted\", \"version\": {VERSION}, \"unseen_factor\": {:?},\n \"coefficients\": {COEFFICIENT_NAMES:?},\n \"orders\": [{}]}}\n",
            self.unseen_factor,
            Vec::from_iter(self.formulas.iter().map(order)).join(",")
        )
    }

    /// Writes [`to_json`](Self::to_json).
    ///
    /// # Errors
    /// If the [`Output`] fails or is refused.
    pub fn save<'a>(&self, output: impl Into<Output<'a>>) -> Result<()> {
        output.into().write_text(&self.to_json())
    }

    /// Reads what [`save`](Self::save) wrote. It suits any counts at the order that it was fitted for.
    ///
    /// # Errors
    /// If the input cannot be read, or does not hold such parameters.
    pub fn open(input: impl Into<Input>) -> Result<Self> {
        let input = input.into();
        let name = input.name().to_owned();
        let refuse = |why: String| {
            Error::file(&name, format!("these are not parameters of the fitted smoother ({why})"))
        };
        let mut json = String::new();
        input.for_each(|line| {
            json.extend([line, "\n"]);
            if json.len() > 1 << 22 { Err(refuse("it is too long".into())) } else { Ok(()) }
        })?;
        let stored: Stored =
            serde_json::from_str(&json).map_err(|error| refuse(error.to_string()))?;
        if stored.version != VERSION {
            let problem =
                format!("its version is {}, not {VERSION}; upgrade tallygram", stored.version);
            return Err(Error::file(&name, problem));
        }
        let formulas =
            stored.orders.iter().map(formula).collect::<Result<_, _>>().map_err(refuse)?;
        Ok(Self { formulas, unseen_factor: stored.unseen_factor })
    }
}

fn formula(stored: &StoredOrder) -> Result<Formula, String> {
    if !stored.discounts.iter().all(|discount| (0.0..=3.0).contains(discount)) {
        return Err("a discount is not from 0 to 3".into());
    }
    let mut weights = [f32x16::ZERO; FEATURES];
    for (weights, name) in weights.iter_mut().zip(FEATURE_NAMES) {
        let found =
            stored.weights.get(name).filter(|all| all.iter().all(|weight| weight.abs() < 1e6));
        *weights =
            f32x16::from_array(*found.ok_or_else(|| format!("'{name}' is missing or too large"))?);
    }
    Ok(Formula { discounts: stored.discounts, weights })
}
