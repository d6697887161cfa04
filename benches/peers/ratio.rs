//! The ratio of two programs' figures over pairs of runs.

use std::fmt::{self, Display, Formatter};

use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

/// With fewer, a narrow interval may be luck.
pub const FEWEST_PAIRS: u32 = 10;

/// The widest that an interval may be to either side, as a factor.
const PRECISION: f64 = 1.03;

/// A geometric mean with its 95% interval from Student's t.
pub struct Ratio {
    pub mean: f64,
    /// The factor by which the interval reaches to either side.
    margin: f64,
}

impl Ratio {
    pub fn of(ratios: impl Iterator<Item = f64>) -> Self {
        let logs: Vec<_> = ratios.map(f64::ln).collect();
        let count = logs.len() as f64;
        let t = StudentsT::new(0.0, 1.0, count - 1.0).map_or(f64::NAN, |t| t.inverse_cdf(0.975));
        Self {
            mean: logs.iter().mean().exp(),
            margin: (t * logs.iter().std_dev() / count.sqrt()).exp(),
        }
    }

    /// Also true of a figure that was not measured.
    pub fn is_precise(&self) -> bool {
        self.margin <= PRECISION || self.mean.is_nan()
    }
}

impl Display for Ratio {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { mean, margin } = self;
        if mean.is_nan() {
            return Ok(());
        }
        write!(f, "{mean:.2} ({:.2}–{:.2})", mean / margin, mean * margin)
    }
}
