//! An axis: its range, its ticks and their labels.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};

use crate::base::units::{Bytes, Count, Nanos};

#[derive(Clone)]
pub(super) struct Scale {
    pub title: &'static str,
    range: Range<f64>,
    log: bool,
    ticks: Vec<(f64, String)>,
}

/// How a tick's value is written.
#[derive(Clone, Copy)]
pub(super) enum Unit {
    Count,
    Nanos,
    Bytes,
    /// A ratio, as its distance from 1.
    Change,
}

impl Unit {
    pub fn label(self, value: f64) -> String {
        let text = match self {
            Self::Count => Count(value).to_string(),
            Self::Nanos if value == 0.0 => "0".to_owned(),
            Self::Nanos => Nanos(value).to_string(),
            Self::Bytes => Bytes(value as u64).to_string(),
            Self::Change if (value - 1.0).abs() < 1e-9 => "0%".to_owned(),
            Self::Change => format!("{:+.1}%", (value - 1.0) * 100.0),
        };
        let is_number = |c: char| c.is_ascii_digit() || "+-.".contains(c);
        let (number, unit) = text.split_at(text.find(|c| !is_number(c)).unwrap_or(text.len()));
        match number.contains('.') {
            true => format!(
                "{}{unit}",
                number.trim_end_matches('0').trim_end_matches('.')
            ),
            false => text,
        }
    }
}

/// The least and the greatest of `values`, within what a chart can show.
fn extent(values: impl IntoIterator<Item = f64>, floor: f64) -> (f64, f64) {
    let values = values
        .into_iter()
        .filter(|v| *v >= floor)
        .map(|v| v.min(1e18));
    let extent = values
        .map(|v| (v, v))
        .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    extent.unwrap_or((1.0, 1.0))
}

impl Scale {
    /// From one round number to another, with 1, 2 and 5 as ticks where the range is short.
    pub fn log(title: &'static str, unit: Unit, values: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = extent(values, 1e-6);
        let decades = (high / low).log10();
        let steps: &[f64] = if decades > 2.2 {
            &[1.0]
        } else {
            &[1.0, 2.0, 5.0]
        };
        let round = (-7..=19).flat_map(|power| steps.iter().map(move |s| s * 10f64.powi(power)));
        let round: Vec<f64> = round.collect();
        let first = round
            .partition_point(|&tick| tick < low * 0.999)
            .saturating_sub(1);
        let last = round
            .partition_point(|&tick| tick <= high * 1.001)
            .min(round.len() - 1);
        let ticks = round[first..=last].iter().step_by((last - first) / 9 + 1);
        Self {
            title,
            range: round[first]..round[last],
            log: true,
            ticks: ticks.map(|&tick| (tick, unit.label(tick))).collect(),
        }
    }

    /// At least a tenth of its top value long, so that noise does not look like a cliff.
    pub fn linear(title: &'static str, unit: Unit, values: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = extent(values, 0.0);
        let padding = ((high * 0.1).max(1e-6) - (high - low)).max(0.0) / 2.0;
        let (low, high) = ((low - padding).max(0.0), high + padding);
        let power = 10f64.powf(((high - low) / 5.0).log10().floor());
        let mut steps = [1.0, 2.0, 5.0].into_iter().map(|step| step * power);
        let step = steps
            .find(|step| (high - low) / step <= 5.0)
            .unwrap_or(10.0 * power);
        let (first, last) = ((low / step).floor() as u64, (high / step).ceil() as u64);
        let ticks = (first..=last).map(|n| n as f64 * step);
        Self {
            title,
            range: first as f64 * step..last as f64 * step,
            log: false,
            ticks: ticks.map(|tick| (tick, unit.label(tick))).collect(),
        }
    }

    /// With ticks at the given places, which rise, less those whose labels would collide.
    pub fn marked(title: &'static str, log: bool, ticks: Vec<(f64, String)>) -> Self {
        /// The share of the axis that one character of a label takes.
        const CHARACTER: f64 = 0.021;
        let (low, high) = extent(ticks.iter().map(|t| t.0), if log { 1e-6 } else { 0.0 });
        let range = if log {
            let margin = (high / low).max(2.0).powf(0.04);
            low / margin..high * margin
        } else {
            let margin = (high - low).max(1.0) * 0.04;
            low - margin..high + margin
        };
        let mut scale = Self {
            title,
            range,
            log,
            ticks: Vec::new(),
        };
        let mut free_from = f64::MIN;
        for (value, label) in ticks {
            let half = (label.chars().count() + 1) as f64 * CHARACTER / 2.0;
            if scale.share(value) - half >= free_from {
                free_from = scale.share(value) + half;
                scale.ticks.push((value, label));
            }
        }
        scale
    }

    /// How far along `value` is, from 0 to 1.
    fn share(&self, value: f64) -> f64 {
        let place = |value: f64| {
            if self.log {
                value.max(1e-9).ln()
            } else {
                value
            }
        };
        let (start, end) = (place(self.range.start), place(self.range.end));
        ((place(value) - start) / (end - start)).clamp(0.0, 1.0)
    }
}

impl Ranged for Scale {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (from, to): (i32, i32)) -> i32 {
        from + (self.share(*value) * f64::from(to - from)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        match hint.weight().allow_light_points() {
            true => Vec::new(),
            false => self.ticks.iter().map(|tick| tick.0).collect(),
        }
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

impl ValueFormatter<f64> for Scale {
    fn format_ext(&self, value: &f64) -> String {
        let tick = self.ticks.iter().find(|tick| tick.0 == *value);
        tick.map(|tick| tick.1.clone()).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(scale: &Scale) -> Vec<&str> {
        scale.ticks.iter().map(|tick| tick.1.as_str()).collect()
    }

    #[test]
    fn ticks_are_round_numbers_that_enclose_the_data() {
        let log = Scale::log("", Unit::Count, [92e3, 1.9e6]);
        assert_eq!(labels(&log), ["50k", "100k", "200k", "500k", "1M", "2M"]);
        let linear = Scale::linear("", Unit::Change, [0.97, 1.12]);
        assert_eq!(labels(&linear), ["-5%", "0%", "+5%", "+10%", "+15%"]);
    }
}
