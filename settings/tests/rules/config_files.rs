//! Config files, as people and tools save them.

use rocprof_sys_settings::{Resolved, resolve};

use crate::{process, said};

/// Reads the first of `files`.
fn read(files: &[(&str, &[u8])]) -> Resolved {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
    resolve(&process(folder.path(), &[("ROCPROFSYS_CONFIG_FILE", files[0].0), ("WORD", "my")]), &[])
}

#[test]
fn every_spelling_reads_like_the_clean_file() {
    for content in [
        "ROCPROFSYS_TRACE = false\nROCPROFSYS_OUTPUT_PATH = my out\n",
        "\u{feff}rocprofsys_trace=OFF\r\n\r\n\toutput_path\t=\tmy out \r\n",
        "trace off\routput_path my out",
        "# a comment\ntrace = no # and = another\noutput_path = \"my out\"  # quoted\n",
        "export OMNITRACE_TRACE=0\nexport ROCPROFSYS_OUTPUT_PATH='my out'\n",
        "trace:\u{a0}false\noutput-path: “my out”\n",
        "$NO = off\n$NO = on\n$env:WORD = your\n$END = out\ntrace = $NO\noutput_path = $env:WORD ${END}$env:UNSET\n",
        r#"{"rocprofiler-systems": {"settings": {"ROCPROFSYS_TRACE": {"value": false}, "ROCPROFSYS_OUTPUT_PATH": {"value": "my out"}}}}"#,
        r#"{"rocprof-sys": {"metadata": {"info": {}, "settings": {"command_line": ["a"], "cereal_class_version": 2, "ROCPROFSYS_TRACE": {"initial": true, "value": 0.0}, "ROCPROFSYS_CONFIG_FILE": {"value": "gone"}, "ROCPROFSYS_OUTPUT_PATH": {"value": "my out"}}}}}"#,
        "\u{feff}\r\n{\"trace\": \"off\", \"output_path\": \"my out\"}",
        "<?xml version=\"1.0\"?>\r\n<timemory_xml><rocprofiler-systems><settings><!-- c -->\r\n<ROCPROFSYS_TRACE><name>trace</name><value>\r\n false\r\n</value></ROCPROFSYS_TRACE><ROCPROFSYS_OUTPUT_PATH><value>my<![CDATA[ out]]></value></ROCPROFSYS_OUTPUT_PATH></settings></rocprofiler-systems></timemory_xml>",
        "<settings><trace>off</trace><output_path value='my out'/></settings>",
    ] {
        let Resolved { settings, messages, .. } = read(&[("config", content.as_bytes())]);
        assert_eq!(
            (settings.trace, settings.output_path.as_str(), messages),
            (false, "my out", vec![]),
            "{content}"
        );
    }
}

#[test]
fn faults_are_named_with_their_place() {
    let deep_xml = "<a>".repeat(100_000);
    let deep_json = "{\"a\":".repeat(100_000);
    let doubling: String = (0..40).map(|n| format!("$V{} = $V{n}$V{n}\n", n + 1)).collect();
    let doubling = format!("$V0 = x\n{doubling}");
    let huge = "#".repeat(5 << 20);
    for (content, expected) in [
        (
            &b"\n\ntrase = on"[..],
            "error: unknown setting trase (c:3); did you mean ROCPROFSYS_TRACE?",
        ),
        (b"trase = on\nstrict_config = off", "warning: unknown setting trase (c:1)"),
        (b"{\"trase\": true}", "warning: unknown setting trase (c)"),
        (b"# caf\xe9\ntrace", "error: c:2: expected NAME = value"),
        (b"output_path = caf\xe9", "expected text in UTF-8"),
        (b"output_path = \"a", "c:1: the quote \" is not closed"),
        (
            b"output_path = $HOME/x",
            "c:1: $HOME is not defined; for an environment variable, write $env:HOME",
        ),
        (b"\xff\xfet\0r\0", "config file c: it is not text in UTF-8"),
        (b"{\"trace\": true,}", "config file c: it is not valid JSON: trailing comma at line 1"),
        (b"{\"other-tool\": {\"a\": 1}}", "other-tool has no \"value\""),
        (b"<a><b></a>", "config file c: it is not valid XML"),
        (b"config_file = gone.cfg", "config file gone.cfg: cannot read it"),
        (deep_xml.as_bytes(), "nest more than 32 deep"),
        (deep_json.as_bytes(), "recursion limit"),
        (doubling.as_bytes(), "c:18: the value is longer than 64 KiB"),
        (huge.as_bytes(), "larger than the limit of 4 MiB"),
    ] {
        let messages = said(&read(&[("c", content)]));
        assert!(
            messages.first().is_some_and(|line| line.contains(expected)),
            "{expected}: {messages:?}"
        );
    }
}

#[test]
fn a_file_in_the_wrong_format_gives_a_short_answer() {
    let messages = said(&read(&[("c.JSON", b"// mine\n{\n\"trace\": true\n}")]));
    assert_eq!(
        messages,
        ["error: config file c.JSON: it is not valid JSON: expected value at line 1 column 1"]
    );
    let messages = said(&read(&[("c", "some words\n".repeat(500).as_bytes())]));
    assert_eq!(messages[20..], ["error: 480 more faults in the settings are not shown"]);
}

#[test]
fn an_include_counts_where_it_stands_and_a_cycle_ends() {
    let Resolved { settings, messages, .. } = read(&[
        ("sub/a.cfg", b"max_depth 1\nconfig_file = b.cfg\nmax_width 1"),
        ("sub/b.cfg", b"max_depth 2\nmax_width 2\nconfig_file = a.cfg"),
    ]);
    assert_eq!((settings.max_depth, settings.max_width, messages), (2, 1, vec![]));
}

#[test]
fn after_any_file_the_stored_values_are_the_settings() {
    let pieces: Vec<_> = "trace|output_path|trace_periods|max_depth| |=| = |\n|\n|#|$|${|}|{|env:|%|%r|cfg{|\"|“|é|:|1|0.5|off|<|>|\r".split('|').collect();
    let mut random = fastrand::Rng::with_seed(4);
    let mut accepted = 0;
    for _ in 0..2000 {
        let content: String =
            (0..random.usize(1..12)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let settings = read(&[("c", content.as_bytes())]).settings;
        assert_eq!(
            rocprof_sys_settings::Settings::from_stored(&settings.stored()),
            settings,
            "{content}"
        );
        accepted += settings.stored().len() - 1;
    }
    assert!(accepted > 10, "{accepted}");
}

#[test]
fn the_names_in_upstreams_generated_and_sample_files_are_known() {
    let content = "ROCPROFSYS_CPU_AFFINITY = false\nROCPROFSYS_INPUT_EXTENSIONS = json,xml\n\
        ROCPROFSYS_PAPI_FAIL_ON_ERROR = false\nROCPROFSYS_PAPI_OVERFLOW = 0\n\
        ROCPROFSYS_PAPI_QUIET = false\nROCPROFSYS_PAPI_THREADING = true\n\
        ROCPROFSYS_ADD_SECONDARY = true\nROCPROFSYS_MAX_THREAD_BOOKMARKS = 50\n\
        ROCPROFSYS_USE_ROCPROFILER = ON\n$env:ROCPROFSYS_SAMPLING_KEEP_DYNINST_SUFFIX = OFF\n";
    assert_eq!(read(&[("a.cfg", content.as_bytes())]).messages, []);
    assert_eq!(
        said(&read(&[("a.cfg", b"cpu_affinity = on")])),
        ["warning: ROCPROFSYS_CPU_AFFINITY=on is not supported yet, and has no effect"]
    );
}
