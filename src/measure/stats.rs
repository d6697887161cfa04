//! From blocks' log time ratios to an interval and a verdict. Everything here is a pure function.

use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::model::record::{Estimate, Verdict};

/// The numbers of blocks after which a case may stop. The last is the most that any case gets.
const LOOKS: [usize; 8] = [4, 6, 8, 12, 16, 24, 32, 48];

/// The newest blocks, which must show a change again without having helped to find it.
pub(super) const REPEATS: usize = 2;

/// The fewest blocks that can show a change.
pub(super) const FEWEST_BLOCKS: usize = LOOKS[0] + REPEATS;

/// The chance that any case, at any look, is wrongly significant in one direction. Each repeat
/// at least halves it, which leaves under 1% for a false alarm.
const FAMILY_TAIL: f64 = 0.025;

/// The geometric mean of ratios given as logarithms, with Student's t interval that leaves `tail`
/// on each side: 0.025 for 95%. `None` for fewer than two, which have no spread to go by.
pub(crate) fn interval(log_ratios: &[f64], tail: f64) -> Option<Estimate> {
    let n = log_ratios.len() as f64;
    let t = StudentsT::new(0.0, 1.0, n - 1.0).ok()?;
    let mean = mean(log_ratios);
    let squares: f64 = log_ratios.iter().map(|x| (x - mean).powi(2)).sum();
    let margin = t.inverse_cdf(1.0 - tail) * (squares / (n - 1.0) / n).sqrt();
    Some(Estimate {
        estimate: mean.exp(),
        low: (mean - margin).exp(),
        high: (mean + margin).exp(),
    })
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn mirrored(log_ratios: &[f64]) -> Vec<f64> {
    log_ratios.iter().map(|x| -x).collect()
}

/// How one case is judged.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rule {
    /// The change in time that matters: 0.05 is 5%.
    pub threshold: f64,
    /// The number of cases that the whole gate compares, over all of its shards.
    pub cases: usize,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Judgement {
    pub verdict: Verdict,
    pub ratio: Option<Estimate>,
    /// The smallest estimate that would have counted as a regression: 0.12 is 12%.
    pub detectable: Option<f64>,
}

impl Rule {
    pub fn judge(self, log_ratios: &[f64]) -> Judgement {
        let ratio = self.interval(log_ratios);
        let rules_out = |ratio: Estimate| ratio.high < 1.0 + 2.0 * self.threshold;
        let verdict = if self.is_slower(log_ratios) {
            Verdict::Regressed
        } else if self.is_slower(&mirrored(log_ratios)) {
            Verdict::Improved
        } else if ratio.is_some_and(rules_out) {
            Verdict::Unchanged
        } else {
            Verdict::Inconclusive
        };
        let detectable = ratio.map(|r| (r.high / r.estimate - 1.0).max(self.threshold));
        Judgement {
            verdict,
            ratio,
            detectable,
        }
    }

    /// Whether a case with these blocks needs no more.
    pub fn is_settled(self, log_ratios: &[f64]) -> bool {
        if !LOOKS.contains(&log_ratios.len()) {
            return false;
        }
        let is_clear = match self.judge(log_ratios).verdict {
            Verdict::Regressed | Verdict::Improved => true,
            // An estimate past the threshold may yet prove to be a change.
            Verdict::Unchanged => mean(log_ratios).abs() < self.threshold.ln_1p(),
            _ => false,
        };
        is_clear || LOOKS.last() == Some(&log_ratios.len())
    }

    /// Whether these blocks show a change that only its repeats keep from being the verdict.
    pub fn awaits_repeats(self, log_ratios: &[f64]) -> bool {
        let awaits = |blocks: &[f64]| self.stands_out(blocks) && !self.is_slower(blocks);
        awaits(log_ratios) || awaits(&mirrored(log_ratios))
    }

    /// Bonferroni's correction, over the cases and the looks. The budget's end is one more look.
    fn interval(self, log_ratios: &[f64]) -> Option<Estimate> {
        let tests = self.cases.max(1) * (LOOKS.len() + 1);
        let enough = log_ratios.len() >= LOOKS[0];
        interval(log_ratios, FAMILY_TAIL / tests as f64).filter(|_| enough)
    }

    fn stands_out(self, log_ratios: &[f64]) -> bool {
        self.interval(log_ratios)
            .is_some_and(|ratio| ratio.low > 1.0 && ratio.estimate > 1.0 + self.threshold)
    }

    fn is_slower(self, log_ratios: &[f64]) -> bool {
        let Some((earlier, repeats)) = log_ratios.split_last_chunk::<REPEATS>() else {
            return false;
        };
        repeats.iter().all(|&repeat| repeat > 0.0)
            && mean(repeats) > self.threshold.ln_1p() / 2.0
            && self.stands_out(earlier)
            && self.stands_out(log_ratios)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RULE: Rule = Rule {
        threshold: 0.05,
        cases: 3,
    };

    fn logs(ratios: &[f64]) -> Vec<f64> {
        ratios.iter().map(|ratio| ratio.ln()).collect()
    }

    fn verdict(ratios: &[f64]) -> Verdict {
        RULE.judge(&logs(ratios)).verdict
    }

    #[test]
    fn the_interval_matches_the_table_of_students_t() {
        // Mean 0.3, standard error 0.0707, and t(4) at 97.5% is 2.776.
        let ratio = interval(&[0.1, 0.2, 0.3, 0.4, 0.5], 0.025).unwrap();
        assert!((ratio.estimate.ln() - 0.3).abs() < 1e-9);
        assert!((ratio.high.ln() - 0.4963).abs() < 1e-4, "{ratio:?}");
        assert!((ratio.low.ln() - 0.1037).abs() < 1e-4, "{ratio:?}");
        assert_eq!(interval(&[0.1], 0.025), None);
        assert_eq!(interval(&[], 0.025), None);
    }

    #[test]
    fn a_change_counts_only_when_it_shows_again_on_new_servers() {
        let found = [1.20, 1.21, 1.19, 1.20];
        assert_eq!(verdict(&found), Verdict::Inconclusive);
        let repeated = [&found[..], &[1.2, 1.2]].concat();
        assert_eq!(verdict(&repeated), Verdict::Regressed);
        let mirrored: Vec<_> = repeated.iter().map(|ratio| 1.0 / ratio).collect();
        assert_eq!(verdict(&mirrored), Verdict::Improved);
        let gone = [&found.repeat(6)[..], &[1.2, 0.99]].concat();
        assert_eq!(verdict(&gone), Verdict::Inconclusive);
    }

    #[test]
    fn a_change_past_the_detectable_one_is_owed_its_repeats() {
        let rule = Rule { cases: 16, ..RULE };
        let found = logs(&[1.40, 1.55, 1.45, 1.60, 1.50, 1.50]);
        let judgement = rule.judge(&found);
        assert_eq!(judgement.verdict, Verdict::Inconclusive);
        assert!(judgement.detectable < Some(0.5));
        assert!(rule.awaits_repeats(&found) && rule.awaits_repeats(&mirrored(&found)));

        let repeated = [found, logs(&[1.45, 1.55])].concat();
        assert_eq!(rule.judge(&repeated).verdict, Verdict::Regressed);
        assert!(!rule.awaits_repeats(&repeated));
        assert!(!rule.awaits_repeats(&logs(&[0.8, 1.3, 0.9, 1.2, 1.0, 1.1])));
    }

    #[test]
    fn a_sure_change_under_the_threshold_is_unchanged() {
        let ratios = [1.03, 1.031, 1.029, 1.03, 1.03, 1.03];
        assert_eq!(verdict(&ratios), Verdict::Unchanged);
        assert!(RULE.is_settled(&logs(&ratios)));
    }

    #[test]
    fn an_estimate_past_the_threshold_does_not_stop_as_unchanged() {
        let ratios = [1.07, 1.071, 1.069, 1.07];
        assert_eq!(verdict(&ratios), Verdict::Unchanged);
        assert!(!RULE.is_settled(&logs(&ratios)));
    }

    #[test]
    fn noise_is_inconclusive_and_more_cases_widen_the_interval() {
        let blocks = logs(&[0.8, 1.3, 0.9, 1.2, 1.0, 1.1]);
        let few = RULE.judge(&blocks);
        let many = Rule { cases: 30, ..RULE }.judge(&blocks);
        assert_eq!(few.verdict, Verdict::Inconclusive);
        assert!(few.detectable > Some(0.3) && many.detectable > few.detectable);
        assert!(!RULE.is_settled(&blocks) && RULE.is_settled(&blocks.repeat(8)));
    }

    /// With blocks so noisy that the threshold protects nothing, only the corrections are left.
    #[test]
    fn false_alarms_stay_under_1_in_100_when_the_noise_dwarfs_the_threshold() {
        use rand::{RngExt, SeedableRng};
        let rule = Rule { cases: 20, ..RULE };
        let mut rng = crate::load::Rng::seed_from_u64(3);
        let mut is_alarm = || {
            let mut blocks = Vec::new();
            while !rule.is_settled(&blocks) {
                blocks.push(0.5 * rng.sample::<f64, _>(rand_distr::StandardNormal));
            }
            rule.judge(&blocks).verdict == Verdict::Regressed
        };
        let alarms = (0..300).filter(|_| (0..20).any(|_| is_alarm())).count();
        assert!(alarms <= 3, "{alarms} of 300");
    }
}
