//! Replacing weights by codes of a few bits.

use crate::engine::runtime::workspace::Workspace;
use crate::error::Result;
use crate::float::Float;

/// Weights are first put on a grid with this many steps to each unit of natural log.
const STEPS: f64 = 1024.0;
const LOWEST: f64 = -256.0;
const CELLS: usize = 320 * STEPS as usize;

/// Zero and minus infinity have the first two codes, so they stay exact.
const EXACT: usize = 2;

pub(super) struct Codebook<F> {
    pub(super) values: Vec<F>,
    /// The code of each cell of the grid.
    codes: Vec<u16>,
}

#[inline]
fn cell<F: Float>(weight: F) -> usize {
    (((weight.as_f64() - LOWEST) * STEPS) as usize).min(CELLS - 1)
}

#[inline]
fn exact_code<F: Float>(weight: F) -> Option<u64> {
    [F::zero(), F::neg_infinity()].iter().position(|&exact| exact == weight).map(|code| code as u64)
}

impl<F: Float> Codebook<F> {
    /// Codes are spread in proportion to the cube root of the density of `weights`, which gives
    /// the least squared error, and each stands for the mean of its weights, which avoids bias.
    pub(super) fn fit(weights: &[F], bits: u8, workspace: &Workspace) -> Result<Self> {
        let mut cells = bytemuck::zeroed_vec::<[f64; 2]>(CELLS);
        let mut used = Vec::new();
        workspace.in_turn(weights.chunks(1 << 16), |part| {
            for &weight in part.iter().filter(|&&weight| exact_code(weight).is_none()) {
                let [count, sum] = &mut cells[cell(weight)];
                used.extend((*count == 0.0).then(|| cell(weight)));
                *count = *count + 1.0;
                *sum = *sum + weight.as_f64();
            }
            Ok(())
        })?;
        used.sort_unstable();
        // A cell's share grows with the gap before it, so that outliers get codes of their own.
        let gap = |at: usize| (used[at] - used[at.saturating_sub(1)]).max(1) as f64;
        let share = |at: usize| libm::cbrt(cells[used[at]][0] * gap(at) * gap(at));
        let mut shares_left: f64 = (0..used.len()).map(share).sum();
        let mut values = vec![F::zero(), F::neg_infinity()];
        let mut codes = vec![0; CELLS];
        let mut at = 0;
        for codes_left in (1..=(1 << bits) - EXACT).rev() {
            let target = shares_left / codes_left as f64;
            let first = at;
            let mut taken = 0.0;
            let mut count = 0.0;
            let mut sum = 0.0;
            while at < used.len()
                && (at == first
                    || codes_left == 1
                    || used.len() - at >= codes_left && taken + share(at) / 2.0 < target)
            {
                codes[used[at]] = values.len() as u16;
                count = count + cells[used[at]][0];
                sum = sum + cells[used[at]][1];
                taken += share(at);
                at += 1;
            }
            shares_left -= taken;
            values.extend((at > first).then(|| F::of(sum / count)));
        }
        Ok(Self { values, codes })
    }

    #[inline]
    pub(super) fn code(&self, weight: F) -> u64 {
        exact_code(weight).unwrap_or_else(|| self.codes[cell(weight)].into())
    }
}
