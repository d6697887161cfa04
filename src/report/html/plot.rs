//! Draws line charts as inline SVG.
//!
//! The colours here are only names: `report.css` selects on them, and gives each its shade for
//! light and dark and each line its dashes.

use plotters::prelude::*;

use super::scale::Scale;
use crate::base::error::{Context, Result};
use crate::model::record::Estimate;

/// The most lines that a chart can tell apart.
pub(super) const MOST_LINES: usize = 6;
/// More points than this get no dots and no error bars.
const MOST_DOTS: usize = 60;
/// Small enough that the labels can still be read at a phone's width.
const SIZE: (u32, u32) = (420, 250);

const INK: RGBColor = RGBColor(1, 1, 1);
const GRID: RGBColor = RGBColor(2, 2, 2);

fn colour(line: usize) -> RGBColor {
    RGBColor(0, 0, line as u8)
}

pub(super) struct Series {
    pub legend: Legend,
    pub points: Vec<(f64, Estimate)>,
}

#[derive(Default)]
pub(super) struct Legend {
    pub name: String,
    pub detail: String,
}

impl Legend {
    pub fn named(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            detail: String::new(),
        }
    }
}

/// A line across the chart.
pub(super) enum Rule {
    /// At this height.
    Level(f64),
    /// At this height, with words above it.
    Limit(f64, String),
    /// At this place, with a letter above it.
    Event(f64, String),
}

pub(super) struct Chart {
    pub title: String,
    pub svg: String,
    pub legend: Vec<Legend>,
}

/// A figure that has no interval.
pub(super) fn exact(value: f64) -> Estimate {
    Estimate {
        estimate: value,
        low: value,
        high: value,
    }
}

/// Every height that `series` reaches, for sizing an axis.
pub(super) fn heights(series: &[Series]) -> Vec<f64> {
    let ends = |line: &Series, e: Estimate| match line.points.len() > MOST_DOTS {
        true => [e.estimate; 3],
        // A wild interval is cut off at the frame rather than flattening every line.
        false => [
            e.estimate,
            e.low.max(e.estimate / 2.0),
            e.high.min(e.estimate * 2.0),
        ],
    };
    series
        .iter()
        .flat_map(|line| line.points.iter().flat_map(move |p| ends(line, p.1)))
        .collect()
}

impl Chart {
    pub fn new(
        title: &str,
        x: Scale,
        y: Scale,
        series: Vec<Series>,
        rules: &[Rule],
    ) -> Result<Self> {
        let mut svg = String::new();
        draw(&mut svg, x, y, &series, rules).context("drawing a chart")?;
        let legend = series.into_iter().map(|line| line.legend);
        Ok(Self {
            title: title.to_owned(),
            svg: slim(&svg),
            legend: legend.filter(|legend| !legend.name.is_empty()).collect(),
        })
    }
}

fn draw(
    svg: &mut String,
    x: Scale,
    y: Scale,
    series: &[Series],
    rules: &[Rule],
) -> Result<(), DrawingAreaErrorKind<std::io::Error>> {
    let root = SVGBackend::with_string(svg, SIZE).into_drawing_area();
    let (x_title, y_title) = (x.title, y.title);
    let mut chart = ChartBuilder::on(&root)
        .margin_top(16)
        .margin_right(18)
        .x_label_area_size(40)
        .y_label_area_size(66)
        .build_cartesian_2d(x, y)?;
    let text = ("sans-serif", 15.5).into_font().color(&INK);
    chart
        .configure_mesh()
        .bold_line_style(GRID)
        .axis_style(TRANSPARENT)
        .set_all_tick_mark_size(3)
        .label_style(text.clone())
        .x_desc(x_title)
        .y_desc(y_title)
        .draw()?;
    let (across, up) = (chart.x_range(), chart.y_range());
    let area = chart.plotting_area();
    for rule in rules {
        let ends = match *rule {
            Rule::Level(y) | Rule::Limit(y, _) => [(across.start, y), (across.end, y)],
            Rule::Event(x, _) => [(x, up.start), (x, up.end)],
        };
        area.draw(&PathElement::new(ends, INK))?;
        if let Rule::Limit(_, words) = rule {
            let label = Text::new(words.clone(), (4, -14), text.clone());
            area.draw(&(EmptyElement::at(ends[0]) + label))?;
        }
        if let Rule::Event(_, letter) = rule {
            let label = Text::new(letter.clone(), (-4, -13), text.clone());
            area.draw(&(EmptyElement::at(ends[1]) + label))?;
        }
    }
    // Backwards, so that the first line ends up on top.
    for (number, line) in series.iter().enumerate().rev() {
        let colour = colour(number);
        let path: Vec<_> = line.points.iter().map(|(x, y)| (*x, y.estimate)).collect();
        let is_sparse = path.len() <= MOST_DOTS;
        area.draw(&PathElement::new(
            path,
            colour.stroke_width(if is_sparse { 2 } else { 1 }),
        ))?;
        for &(x, y) in line.points.iter().filter(|_| is_sparse) {
            if y.low != y.high {
                area.draw(&PathElement::new([(x, y.low), (x, y.high)], colour))?;
            }
            let radius = if line.points.len() > 12 { 2 } else { 3 };
            area.draw(&Circle::new((x, y.estimate), radius, colour.filled()))?;
        }
    }
    root.present()
}

/// Drops what the style sheet says once for all charts. Quotes in labels are escaped, so these
/// patterns match only attributes.
fn slim(svg: &str) -> String {
    let body = svg.split_once('\n').map_or("", |(_, body)| body);
    let body = [
        r#" opacity="1""#,
        r#" font-family="sans-serif""#,
        r#" font-size="12.5""#,
        "\n",
    ]
    .iter()
    .fold(body.to_owned(), |body, needless| body.replace(needless, ""));
    format!(r#"<svg viewBox="0 0 {} {}">{body}"#, SIZE.0, SIZE.1)
}
