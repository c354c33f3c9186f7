//! The program behaves as before, and its samples outlive it.

use rocprof_sys_harness::{Scratch, Status};

use crate::samples::Samples;
use crate::{app, built, preloaded, sampling};

#[test]
fn waits_signals_timers_descriptors_and_exec_are_undisturbed() {
    let scratch = built("undisturbed");
    let original = scratch.command("./app").run();
    assert_eq!(original.status, Status::Exited(3), "{original}");
    for (trigger, rate) in [("CPUTIME", 10_000), ("REALTIME", 10_000), ("CPUTIME", 100)] {
        let command = app(&scratch, rate).env(format!("ROCPROFSYS_SAMPLING_{trigger}"), "on");
        command.run().assert_same_behaviour(&original);
        let processes = Samples::of_each_process(&scratch);
        for function in ["with_all_blocked", "with_own_signals", "after_reset", "after_exec"] {
            assert!(processes.iter().any(|it| it.cpu_ms(function) > 0.0), "no {function}");
        }
        scratch.remove_outputs();
    }
}

/// Runs a program that checks itself, alone and sampled, and returns the samples of its first process.
fn same_when_sampled(scratch: &Scratch, rate: u32, last_line: &str) -> Samples {
    let original = scratch.command("./app").succeed();
    assert!(original.stdout.ends_with(last_line), "{original}");
    let sampled = app(scratch, rate).env("ROCPROFSYS_PROFILE", "off").run();
    sampled.assert_same_behaviour(&original);
    let mut processes = Samples::of_each_process(scratch).into_iter();
    let first = processes.find(|it| it.recording.process().pid == sampled.pid as u32).unwrap();
    scratch.remove_outputs();
    first
}

#[test]
fn the_programs_own_sigurg_waits_while_it_is_blocked_and_sampling_goes_on() {
    let scratch = built("own_sigurg");
    for rate in [1000, 20_000] {
        let samples = same_when_sampled(&scratch, rate, "done\n");
        for function in ["while_pending", "after_passing_it_on", "after_signalfd"] {
            samples.assert_whole(&format!("main > {function}"));
        }
    }
    let with_waits = app(&scratch, 1000).env("ROCPROFSYS_CRITICAL_TRACE", "on").run();
    with_waits.assert_same_behaviour(&scratch.command("./app").succeed());
}

#[test]
fn masks_that_hold_sigurg_are_kept_and_stop_no_samples() {
    let samples = same_when_sampled(&built("masks"), 2000, "done\n");
    for function in ["in_full_handler", "in_own_handler", "after_jump", "in_context"] {
        assert!(samples.cpu_ms(function) > 0.0, "no {function}");
    }
    samples.assert_whole("in_masked_thread");
}

#[test]
fn a_new_program_inherits_that_sigurg_is_blocked_ignored_or_pending() {
    let scratch = built("inheriting");
    // A static program shows the kernel's state, and a sampled one must show the same.
    // The hooks of the critical path take some of the same functions, and go on to the sampler's.
    for (flags, waits) in [("-static", "off"), ("", "off"), ("-static", "on")] {
        scratch.compile(&format!("gcc -DHEIR {flags}"), "sampler/inheriting.c", "heir");
        let original = scratch.command("./app").succeed();
        assert!(original.stdout.ends_with("exec: blocked 1 0, ignored 1, pending 1 0\n"));
        let settings = [("ROCPROFSYS_PROFILE", "off"), ("ROCPROFSYS_CRITICAL_TRACE", waits)];
        app(&scratch, 300).envs(settings).run().assert_same_behaviour(&original);
        scratch.remove_outputs();
    }
}

#[test]
fn threads_that_start_in_a_library_named_like_rocms_are_left_out() {
    let scratch = Scratch::new();
    scratch.compile("gcc -O1 -pthread", "sampler/left_out.c", "app");
    for (library, expected) in [("libhsa-runtime64.so.1", &[1][..]), ("libother.so", &[1, 2])] {
        scratch.compile("gcc -O1 -pthread -shared -fPIC -DLIBRARY", "sampler/left_out.c", library);
        app(&scratch, 1000).arg(format!("./{library}")).succeed();
        let samples = Samples::of(&scratch);
        assert_eq!(samples.threads_in("in_library"), expected[..expected.len() - 1]);
        assert_eq!(samples.threads_in("in_program"), expected[expected.len() - 1..]);
        assert_eq!(samples.notes.matches("Samples of thread").count(), 0);
        scratch.remove_outputs();
    }
}

#[test]
fn samples_survive_an_immediate_exit_a_signal_and_a_kill() {
    let scratch = built("waiting");
    for signal in [None, Some(libc::SIGTERM), Some(libc::SIGKILL)] {
        let mut running = app(&scratch, 1000).spawn();
        running.wait_for_line("done");
        match signal {
            Some(signal) => running.signal(signal),
            None => running.send("q\n"),
        }
        assert_eq!(running.finish().status, signal.map_or(Status::Exited(0), Status::Killed));
        let samples = Samples::of(&scratch);
        samples.assert_whole("main > work");
        samples.assert_whole("main > touch");
        scratch.remove_outputs();
    }
}

#[test]
fn a_rewritten_program_that_is_not_sampled_has_no_thread_or_handler_of_the_samplers() {
    let scratch = built("waiting");
    scratch.instrument("-i 0", "app", "app.inst");
    for (is_on, expected) in [("false", (1, false)), ("true", (2, true))] {
        let command = sampling(scratch.command("./app.inst"), 300);
        let mut running = command.env("ROCPROFSYS_USE_SAMPLING", is_on).spawn();
        running.wait_for_line("done");
        let status = std::fs::read_to_string(format!("/proc/{}/status", running.pid())).unwrap();
        let field = |name| {
            let text = status.lines().find_map(|line| line.strip_prefix(name)).unwrap();
            u64::from_str_radix(text.trim(), 16).unwrap()
        };
        assert_eq!((field("Threads:"), field("SigCgt:") >> (libc::SIGURG - 1) & 1 == 1), expected);
        running.send("\n");
        assert!(running.finish().succeeded());
    }
}

fn stress(runs: u32) {
    let scratch = Scratch::new();
    scratch.compile("g++ -O1 -pthread", "sampler/stress.cpp", "app");
    scratch.compile("g++ -O1 -shared -fPIC -DLIBRARY", "sampler/stress.cpp", "libstress.so");
    scratch.instrument("-i 0", "app", "app.inst");
    for run in 0..runs {
        let command = match run % 2 {
            0 => preloaded(scratch.command("./app"), 10_000),
            _ => sampling(scratch.command("./app.inst"), 10_000),
        };
        let command =
            command.env("ROCPROFSYS_SAMPLING_CPUTIME", "on").env("ROCPROFSYS_PROFILE", "off");
        let finished =
            command.env("ROCPROFSYS_SAMPLING_REALTIME", (run / 2 % 2).to_string()).succeed();
        assert_eq!(finished.stdout, "0 faults\n");
        let processes = Samples::of_each_process(&scratch);
        let parent = processes.iter().find(|it| it.recording.process().pid == finished.pid as u32);
        for function in ["_Z7loadingv", "_Z8throwingv", "_Z10allocatingv"] {
            parent.unwrap().assert_whole(&format!("libc.so.6 > {function}"));
        }
        scratch.remove_outputs();
    }
}

#[test]
fn a_program_that_does_everything_at_once_neither_hangs_nor_crashes() {
    stress(4);
}

#[test]
#[ignore = "takes minutes"]
fn nor_does_it_in_a_hundred_runs() {
    stress(100);
}
