//! Metrics: those of a thread go with its samples, and the background thread reads the process's.

mod feed;
mod gauges;
mod of_gpus;
mod of_process;
mod of_thread;
mod sources;

use rocprof_sys_settings::{Counter, Settings};

pub(crate) use self::of_process::OfProcess;
pub(crate) use self::of_thread::OfThread;

/// Whether the background thread has metrics to read.
pub(crate) fn is_wanted(settings: &Settings) -> bool {
    settings.use_process_sampling
}

/// The `type` and `config` of `perf_event_attr`, for an event whose overflow can trigger samples.
pub(crate) fn event_by_name(name: &str) -> Result<(u32, u64), String> {
    let counter = Counter::named(name)?;
    if counter.in_kernel {
        return Err(format!(
            "{name} counts in the kernel, where no sample is taken; read it with \
             ROCPROFSYS_PAPI_EVENTS instead"
        ));
    }
    Ok((counter.kind, counter.config))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_of_the_kernel_cannot_trigger_samples() {
        assert_eq!(event_by_name("page-faults"), Ok((1, 2)));
        assert!(event_by_name("context-switches").unwrap_err().contains("counts in the kernel"));
    }
}
