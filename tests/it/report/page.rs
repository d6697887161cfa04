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

    let phone = json!({ "width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": false });
    browser.call("Emulation.setDeviceMetricsOverride", phone);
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
    assert_quiet_and_offline(browser, &page);
}
