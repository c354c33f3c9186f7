//! Names and values in the environment.

use rocprof_sys_settings::{Category, Component, Settings, TABLE, resolve};

use crate::{process, resolved, said};

#[test]
fn every_default_is_valid_and_silent() {
    let variables: Vec<_> =
        TABLE.iter().map(|setting| (setting.variable(), setting.default)).collect();
    let variables: Vec<_> = variables.iter().map(|(name, value)| (name.as_str(), *value)).collect();
    let all = resolved(&variables);
    assert_eq!(all.messages, []);
    assert_eq!(all.settings.stored().len(), TABLE.len());
}

#[test]
fn booleans_have_upstreams_spellings() {
    for (words, expected) in [("0 00 OFF False no N f", false), ("1 20 On TRUE yes y T", true)] {
        for word in words.split(' ') {
            let both = resolved(&[("ROCPROFSYS_TRACE", word), ("ROCPROFSYS_COUT_OUTPUT", word)]);
            assert_eq!(
                (both.settings.trace, both.settings.cout_output),
                (expected, expected),
                "{word}"
            );
        }
    }
}

#[test]
fn a_bad_value_is_named_and_the_next_source_counts() {
    let variables = [
        ("OMNITRACE_TRACE", "off"),
        ("ROCPROFSYS_TRACE", "maybe"),
        ("ROCPROFSYS_TRACE_DELAY", "1,5"),
    ];
    let result = resolved(&variables);
    assert_eq!(
        said(&result),
        [
            "error: ROCPROFSYS_TRACE = 'maybe' (in the environment): expected on or off",
            "error: ROCPROFSYS_TRACE_DELAY = '1,5' (in the environment): expected a number of seconds, such as 2 or 0.5",
        ]
    );
    assert!(!result.settings.trace);
    assert_eq!(result.settings.periods(), []);
}

#[test]
fn misspelt_names_get_suggestions() {
    let result = resolved(&[
        ("ROCPROFSYS_OUPUT_PATH", "x"),
        ("ROCPROFSYS_COMPONENTS", "x"),
        ("ROCPROFSYS_QQQ", "x"),
        ("ROCPROFSYS_ENABLE_CATEGORIES", "hots"),
        ("ROCPROFSYS_TIMEMORY_COMPONENTS", "peek_rss CPU_CLOCK"),
        ("ROCPROFSYS_OUTPUT_PREFIX", "%rnak%"),
    ]);
    let suggestions: Vec<_> = said(&result)
        .iter()
        .map(|line| line.split("did you mean ").nth(1).unwrap_or("none").to_owned())
        .collect();
    assert_eq!(
        suggestions.join(" "),
        "ROCPROFSYS_OUTPUT_PATH? ROCPROFSYS_TIMEMORY_COMPONENTS? none host? peak_rss? %rank%?"
    );
    assert_eq!(*result.settings.timemory_components, [Component::CpuClock]);
}

#[test]
fn old_names_work_and_yield_to_new_ones() {
    let result = resolved(&[
        ("ROCPROFSYS_MAX_DEPTH", "3"),
        ("OMNITRACE_MAX_DEPTH", "2"),
        ("OMNITRACE_USE_TIMEMORY", "off"),
        ("ROCPROFSYS_TRACE", "on"),
        ("ROCPROFSYS_USE_PERFETTO", "off"),
    ]);
    let Settings { max_depth, profile, trace, .. } = result.settings;
    assert_eq!((max_depth, profile, trace), (3, false, true));
    assert_eq!(
        said(&result),
        [
            "warning: OMNITRACE_USE_TIMEMORY (in the environment) is deprecated; use ROCPROFSYS_PROFILE"
        ]
    );
}

#[test]
fn a_setting_without_effect_says_so() {
    let result =
        resolved(&[("ROCPROFSYS_PERFETTO_BACKEND", "system"), ("ROCPROFSYS_USE_SAMPLING", "OFF")]);
    assert_eq!(
        said(&result),
        ["warning: ROCPROFSYS_PERFETTO_BACKEND=system is not supported yet, and has no effect"]
    );
    assert!(said(&resolved(&[("ROCPROFSYS_THREAD_POOL_SIZE", "4")]))[0].contains("is not needed"));
    let unread = [("ROCPROFSYS_PROFILE", "off"), ("ROCPROFSYS_TIMEMORY_COMPONENTS", "peak_rss")];
    assert!(said(&resolved(&unread))[0].contains("because the profile is turned off"));
    assert!(said(&resolved(&unread[..1])).is_empty());
}

#[test]
fn causal_experiments_turn_all_else_off() {
    for asked in [("ROCPROFSYS_MODE", "causal"), ("ROCPROFSYS_USE_CAUSAL", "on")] {
        let it = resolved(&[asked, ("ROCPROFSYS_USE_SAMPLING", "on")]).settings;
        assert_eq!((it.mode.name(), it.use_causal), ("causal", true));
        assert_eq!([it.trace, it.profile, it.use_sampling, it.use_process_sampling], [false; 4]);
    }
}

#[test]
fn the_environment_beats_embedded_defaults_which_beat_files() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(".rocprof-sys.cfg"), "max_depth 1\nmax_width 1\nverbose 1")
        .unwrap();
    let embedded =
        ["MAX_WIDTH", "VERBOSE"].map(|name| (format!("ROCPROFSYS_{name}"), "2".to_owned()));
    let values = |extra| {
        let variables =
            [("HOME", folder.path().to_str().unwrap()), ("ROCPROFSYS_VERBOSE", "3"), (extra, "on")];
        let settings = resolve(&process(folder.path(), &variables), &embedded).settings;
        (settings.max_depth, settings.max_width, settings.verbose)
    };
    assert_eq!(values("UNRELATED"), (1, 2, 3));
    assert_eq!(values("ROCPROFSYS_SUPPRESS_CONFIG"), (65535, 2, 3));
    assert_eq!(values("ROCPROFSYS_SUPPRESS_PARSING"), (1, 2, 2));
}

#[test]
fn the_stored_values_give_the_same_settings() {
    let settings = resolved(&[
        ("OMNITRACE_MODE", "coverage"),
        ("ROCPROFSYS_DISABLE_CATEGORIES", "user"),
        ("ROCPROFSYS_TRACE_PERIODS", "1:2:3:cputime;4:5"),
    ])
    .settings;
    assert!(
        !settings.trace && settings.records(Category::HOST) && !settings.records(Category::USER)
    );
    assert_eq!(settings.periods().len(), 2);
    assert_eq!(Settings::from_stored(&settings.stored()), settings);
}
