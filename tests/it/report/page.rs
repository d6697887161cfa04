//! The page in headless Chromium.

use std::path::Path;

use serde_json::{Value, json};

use super::browser::Browser;
use super::{HOSTILE, build, holding, hostile, synthetic};
use crate::support::have;

const VISIBLE_CASES: &str = "[...document.querySelectorAll('.case')]
    .filter(row => row.checkVisibility()).map(row => row.dataset.name)";

/// Clicks the first match, and waits for the page to have followed the link.
fn follow(browser: &mut Browser, selector: &str) {
    browser.eval(&format!(
        "new Promise(done => {{
            addEventListener('hashchange', () => done());
            document.querySelector({}).click();
        }})",
        json!(selector)
    ));
}

fn filter(browser: &mut Browser, query: &str) -> Value {
    browser.eval(
        "{ const box = document.querySelector('.current input'); box.focus(); box.select() }",
    );
    browser.call("Input.insertText", json!({ "text": query }));
    browser.eval(VISIBLE_CASES)
}

fn resize(browser: &mut Browser, width: u32) {
    let screen = json!({ "width": width, "height": 740, "deviceScaleFactor": 1, "mobile": false });
    browser.call("Emulation.setDeviceMetricsOverride", screen);
}

/// What comes up when the pointer is `share` of the way across the first chart within `selector`.
fn point_at(browser: &mut Browser, selector: &str, share: f64) -> Value {
    let mut event = browser.eval(&format!(
        "{{ const frame = document.querySelector('{selector} .frame');
           frame.scrollIntoView({{ block: 'center' }});
           const box = frame.getBoundingClientRect();
           ({{ x: box.left + box.width * {share}, y: box.top + box.height / 2 }}) }}"
    ));
    event["type"] = json!("mouseMoved");
    browser.call("Input.dispatchMouseEvent", event);
    browser.eval("[...document.querySelectorAll('.tip > *')].map(it => it.textContent)")
}

#[track_caller]
fn assert_quiet_and_offline(browser: &Browser, page: &Path) {
    let page = url::Url::from_file_path(page).unwrap();
    let mut requests = 0;
    for event in &browser.events {
        match event["method"].as_str().unwrap() {
            "Runtime.exceptionThrown" | "Runtime.consoleAPICalled" | "Log.entryAdded" => {
                panic!("{event}")
            }
            "Network.requestWillBeSent" => {
                let url = event["params"]["request"]["url"].as_str().unwrap();
                assert!(url == page.as_str() || url.starts_with("data:"), "{url}");
                requests += 1;
            }
            _ => {}
        }
    }
    assert!(requests > 0, "not even the page's own load was seen");
}

#[test]
fn the_page_filters_sorts_and_links_without_an_error_or_a_request() {
    if !have("chromium") {
        return;
    }
    let mut newest = synthetic::run(3, 1.0);
    newest["cases"][0]["criterion_page"] = json!("criterion/a b/index.html");
    newest["cases"][1]["criterion_page"] = json!("criterion/gone/index.html");
    let mut gate = synthetic::gate(2, &[("g/a", "unchanged", 1.0), ("g/b", "regressed", 1.2)]);
    let scan = &synthetic::explained(2)["cases"][0];
    for field in ["metrics", "statements"] {
        gate["cases"][1][field] = scan[field].clone();
    }
    let sandbox = holding([synthetic::run(1, 1.0), gate, newest]);
    let criterion = sandbox.write(".twinbench/criterion/a b/index.html", "");
    let page = build(&sandbox);
    let browser = &mut Browser::start();
    browser.open(&page, "");
    assert_eq!(browser.eval(VISIBLE_CASES).as_array().unwrap().len(), 17);

    assert_eq!(
        filter(browser, "redis_ops (set|incr)$"),
        json!(["redis_ops/incr", "redis_ops/set"])
    );
    assert_eq!(filter(browser, "("), json!([]));
    filter(browser, "redis_ops");
    let mut sorted = json!(["redis_ops/set", "redis_ops/incr", "redis_ops/lrange_100"]);
    for _ in 0..2 {
        browser.eval("document.querySelector('[data-sort=throughput]').click()");
        assert_eq!(browser.eval(VISIBLE_CASES), sorted);
        sorted.as_array_mut().unwrap().reverse();
    }

    let opened = "[...document.querySelectorAll('.case[open]')]
        .filter(row => row.checkVisibility()).map(row => row.dataset.name)";
    follow(browser, ".heat a");
    assert_eq!(
        browser.eval(opened),
        json!(["redis_pipeline/get,payload=3/1"])
    );
    follow(browser, ".records a:nth-child(2)");
    assert_eq!(browser.eval(VISIBLE_CASES), json!(["g/b", "g/a"]));
    let in_sight =
        "['.current.view', '#history'].map(it => document.querySelector(it).checkVisibility())";
    assert_eq!(browser.eval(in_sight), json!([true, false]));
    follow(browser, "[href='#history']");
    assert_eq!(browser.eval(in_sight), json!([false, true]));
    browser.open(&page, "#case-g/a");
    assert_eq!(browser.eval(opened), json!(["g/a"]));

    let leading_away = "[...document.links]
        .filter(link => !document.getElementById(link.hash.slice(1))).map(link => link.href)";
    let criterion = url::Url::from_file_path(criterion).unwrap();
    assert_eq!(browser.eval(leading_away), json!([criterion.as_str()]));

    resize(browser, 360);
    for fragment in ["#case-g/b", "#case-redis_ops/set"] {
        browser.open(&page, fragment);
        let width = browser.eval("document.documentElement.scrollWidth");
        assert!(width.as_u64().unwrap() <= 360, "{fragment} is {width} wide");
    }

    browser.call(
        "Emulation.setScriptExecutionDisabled",
        json!({ "value": true }),
    );
    browser.open(&page, "");
    assert_eq!(
        browser.eval(VISIBLE_CASES).as_array().unwrap().len(),
        17 + 2 + 17
    );
    assert_quiet_and_offline(browser, &page);
}

#[test]
fn charts_fill_the_width_and_show_their_figures_under_the_pointer() {
    if !have("chromium") {
        return;
    }
    let cases = [
        ("g/get/1", 9e4),
        ("g/get/10", 7e5),
        ("g/set/1", 8e4),
        ("g/set/10", 5e5),
    ];
    let cases = cases.map(|(id, speed)| synthetic::case(id, speed));
    let sandbox = holding([synthetic::record(1, cases.into())]);
    let page = build(&sandbox);
    let browser = &mut Browser::start();
    for width in [1280, 360] {
        resize(browser, width);
        browser.open(&page, "");
        let drawn = browser.eval("document.querySelector('.mesh').getBoundingClientRect().width");
        let drawn = drawn.as_f64().unwrap();
        assert!(drawn > f64::from(width) * 0.82 - 90.0, "{drawn} of {width}");
        let expected = json!([
            "depth 10",
            "get 700k ops/s (686k ops/s to 714k ops/s)",
            "set 500k ops/s (490k ops/s to 510k ops/s)"
        ]);
        assert_eq!(point_at(browser, ".card", 0.8), expected);
        assert_eq!(point_at(browser, ".card", 0.2)[0], "depth 1");
    }
    browser.open(&page, "#case-g/get/1");
    assert_eq!(
        point_at(browser, ".case[open]", 0.66),
        json!(["p99", "1.11 ms"])
    );
    assert_quiet_and_offline(browser, &page);
}

#[test]
fn on_a_phone_no_word_breaks_and_nothing_sticks_out() {
    if !have("chromium") {
        return;
    }
    const BROKEN_WORDS: &str = "{
        document.documentElement.classList.remove('js');
        for (const part of document.querySelectorAll('details')) part.open = true;
        const broken = [], range = new Range();
        const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
        for (let text; text = texts.nextNode();) {
            for (const word of text.data.matchAll(/[a-z0-9]{2,}/gi)) {
                range.setStart(text, word.index);
                range.setEnd(text, word.index + word[0].length);
                if (range.getClientRects().length > 1) broken.push(word[0]);
            }
        }
        [broken, document.documentElement.scrollWidth <= 360]
    }";
    let long = "storefront_recommendations/recently_viewed_products,payload=1024/200";
    let mut run = synthetic::record(1, vec![synthetic::case(long, 1e5)]);
    run["suite"] = json!("benchmarks/storefront/recommendations/twinbench.toml");
    let mut gate = synthetic::explained(3);
    gate["cases"][0]["id"] = json!(long);
    gate["gate"]["differences"][0] = json!({ "what": "mysql innodb_flush_log_at_trx_commit",
        "base": "ONLY_FULL_GROUP_BY,STRICT_TRANS_TABLES", "candidate": "performance everywhere" });
    let sandbox = holding([run, synthetic::run(2, 1.0), gate]);
    let browser = &mut Browser::start();
    resize(browser, 360);
    browser.open(&build(&sandbox), "");
    assert_eq!(browser.eval(BROKEN_WORDS), json!([[], true]));
}

#[test]
fn outside_text_stays_text_on_the_page() {
    if !have("chromium") {
        return;
    }
    let sandbox = holding([hostile(1), hostile(2)]);
    let page = build(&sandbox);
    let browser = &mut Browser::start();
    browser.open(&page, "");
    assert_eq!(
        browser.eval("[document.scripts.length, 'hit' in window]"),
        json!([1, false])
    );
    follow(browser, ".alert.regressed a");
    assert_eq!(
        browser.eval("document.querySelector('.case[open] .rerun').textContent"),
        HOSTILE
    );
    let ticks =
        browser.eval("[...document.querySelectorAll('.trend text')].map(t => t.textContent)");
    assert!(
        ticks.as_array().unwrap().contains(&json!("<b>&\"'x")),
        "{ticks}"
    );
    follow(browser, "[href='#history']");
    assert_eq!(point_at(browser, ".trend", 0.1)[0], "<b>&\"'x");
    assert_quiet_and_offline(browser, &page);
}
