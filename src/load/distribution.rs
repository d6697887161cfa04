//! Which key a request goes to.

use rand::RngExt;
use rand_distr::Zipf;

use super::Rng;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Distribution {
    Uniform,
    /// sysbench 1.0's default: three quarters of the draws fall in a narrow central band.
    Special,
    /// The mean of twelve uniform draws.
    Gaussian,
    /// 80% of the draws fall on the first 20% of the keys.
    Pareto,
    /// Zipf's law with exponent 0.8, hottest key first, as in sysbench 1.1.
    Zipfian,
    /// Zipf's law with exponent 0.99, hot keys scattered by a hash, as YCSB defines it.
    ScrambledZipfian,
}

impl Distribution {
    pub const ALL: [Self; 6] = [
        Self::Uniform,
        Self::Special,
        Self::Gaussian,
        Self::Pareto,
        Self::Zipfian,
        Self::ScrambledZipfian,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Uniform => "uniform",
            Self::Special => "special",
            Self::Gaussian => "gaussian",
            Self::Pareto => "pareto",
            Self::Zipfian => "zipfian",
            Self::ScrambledZipfian => "scrambled_zipfian",
        }
    }

    /// Draws from `0..count`. A count of zero is taken as one.
    pub fn over(self, count: u64) -> Sampler {
        let count = count.max(1);
        let zipf = |n, exponent| Zipf::new(n, exponent).expect("both arguments are positive");
        let shape = match self {
            Self::Uniform => Shape::Uniform,
            Self::Special => Shape::Special,
            Self::Gaussian => Shape::Gaussian,
            Self::Pareto => Shape::Pareto,
            Self::Zipfian => Shape::Zipf(zipf(count as f64, 0.8)),
            // YCSB ranks ten billion items whatever the table's size, then folds them onto it.
            Self::ScrambledZipfian => Shape::Scrambled(zipf(1e10, 0.99)),
        };
        Sampler { shape, count }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Sampler {
    shape: Shape,
    count: u64,
}

#[derive(Clone, Copy, Debug)]
enum Shape {
    Uniform,
    Special,
    Gaussian,
    Pareto,
    Zipf(Zipf<f64>),
    Scrambled(Zipf<f64>),
}

impl Sampler {
    #[inline]
    pub fn draw(&self, rng: &mut Rng) -> u64 {
        let count = self.count as f64;
        let position = match self.shape {
            Shape::Uniform => return rng.random_range(0..self.count),
            Shape::Scrambled(zipf) => return fnv1a(rng.sample(zipf) as u64 - 1) % self.count,
            Shape::Zipf(zipf) => rng.sample(zipf) - 1.0,
            Shape::Gaussian => count * bell(rng),
            Shape::Pareto => count * rng.random::<f64>().powf(7.2126),
            Shape::Special => {
                let last = count - 1.0;
                match rng.random::<f64>() {
                    ..0.25 => last * bell(rng),
                    u => last * 0.495 + u * (last * 0.01 + 1.0),
                }
            }
        };
        (position as u64).min(self.count - 1)
    }
}

fn bell(rng: &mut Rng) -> f64 {
    (0..12).map(|_| rng.random::<f64>()).sum::<f64>() / 12.0
}

fn fnv1a(value: u64) -> u64 {
    let step = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    value.to_le_bytes().iter().fold(0xcbf2_9ce4_8422_2325, step)
}
