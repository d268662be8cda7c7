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

/// The weights in one cell of the grid.
struct Cell {
    place: usize,
    count: f64,
    sum: f64,
}

/// The cells that have any of `weights`, in order.
fn used_cells<F: Float>(weights: &[F], workspace: &Workspace) -> Result<Vec<Cell>> {
    let mut grid = bytemuck::zeroed_vec::<[f64; 2]>(CELLS);
    let mut used = Vec::new();
    workspace.in_turn(weights.chunks(1 << 16), |part| {
        for &weight in part.iter().filter(|&&weight| exact_code(weight).is_none()) {
            let [count, sum] = &mut grid[cell(weight)];
            if *count == 0.0 {
                used.push(cell(weight));
            }
            *count += 1.0;
            *sum += weight.as_f64();
        }
        Ok(())
    })?;
    used.sort_unstable();
    let describe = |place: usize| Cell { place, count: grid[place][0], sum: grid[place][1] };
    Ok(used.into_iter().map(describe).collect())
}

impl<F: Float> Codebook<F> {
    /// Codes are spread in proportion to the cube root of the density of `weights`, which gives
    /// the least squared error, and each stands for the mean of its weights, which avoids bias.
    pub(super) fn fit(weights: &[F], bits: u8, workspace: &Workspace) -> Result<Self> {
        let cells = used_cells(weights, workspace)?;
        // A cell's share grows with the gap before it, so that outliers get codes of their own.
        let gap = |at: usize| (cells[at].place - cells[at.saturating_sub(1)].place).max(1) as f64;
        let share = |at: usize| libm::cbrt(cells[at].count * gap(at) * gap(at));
        let mut shares_left: f64 = (0..cells.len()).map(share).sum();
        let mut values = vec![F::zero(), F::neg_infinity()];
        let mut codes = vec![0; CELLS];
        let mut first = 0;
        for codes_left in (1..=(1 << bits) - EXACT).rev() {
            if first == cells.len() {
                break;
            }
            let fair_share = shares_left / codes_left as f64;
            let mut taken = share(first);
            let mut end = first + 1;
            while end < cells.len() {
                let leaves_enough = cells.len() - end >= codes_left;
                let comes_closer = taken + share(end) / 2.0 < fair_share;
                if codes_left > 1 && !(leaves_enough && comes_closer) {
                    break;
                }
                taken += share(end);
                end += 1;
            }
            let own = &cells[first..end];
            own.iter().for_each(|cell| codes[cell.place] = values.len() as u16);
            let count: f64 = own.iter().map(|cell| cell.count).sum();
            let sum: f64 = own.iter().map(|cell| cell.sum).sum();
            values.push(F::of(sum / count));
            shares_left -= taken;
            first = end;
        }
        Ok(Self { values, codes })
    }

    #[inline]
    pub(super) fn code(&self, weight: F) -> u64 {
        exact_code(weight).unwrap_or_else(|| self.codes[cell(weight)].into())
    }
}
