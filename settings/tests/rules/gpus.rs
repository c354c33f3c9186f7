//! The settings of GPUs.

use rocprof_sys_settings::{Definition, DeviceEvent, Domain, GpuMetric, Settings};

fn given(pairs: &[(&str, &str)]) -> Result<Settings, String> {
    let mut settings = Settings::default();
    for (name, value) in pairs {
        settings.set(Definition::named(name).unwrap(), value)?;
    }
    Ok(Settings::from_stored(&settings.stored()))
}

fn domains(pairs: &[(&str, &str)]) -> String {
    let settings = given(pairs).unwrap();
    let traced = Domain::ALL.iter().filter(|&&domain| settings.traces(domain));
    traced.map(|domain| domain.name()).collect::<Vec<_>>().join(" ")
}

#[test]
fn domains_have_aliases_and_a_wrong_one_gets_a_suggestion() {
    let list = ("ROCM_DOMAINS", "HIP_api:roctx; memory_copy");
    assert_eq!(
        domains(&[list, ("USE_RCCLP", "on")]),
        "hip_runtime_api hip_compiler_api marker_api rccl_api memory_copy"
    );
    assert_eq!(domains(&[list, ("USE_ROCM", "off")]), "");
    let error = |list| given(&[("ROCM_DOMAINS", list)]).unwrap_err();
    assert_eq!(error("hip_apj"), "there is no domain 'hip_apj'; did you mean hip_api?");
    assert!(error("kernel").ends_with("did you mean kernel_dispatch?"));
    assert!(error("x").contains("expected hip_api, hsa_api, hip_runtime_api"));
}

#[test]
fn operations_are_kept_and_then_excluded() {
    let settings = given(&[
        ("ROCM_HIP_RUNTIME_API_OPERATIONS", "^HIPmem:launch (?:free)$"),
        ("ROCM_HIP_RUNTIME_API_OPERATIONS_EXCLUDE", "async$"),
    ]);
    let settings = settings.unwrap();
    let names = ["hipMemcpy", "hipMemcpyAsync", "hipLaunchKernel", "hipFree", "hipInit"];
    let hip = settings.operations(Domain::HipRuntimeApi);
    assert_eq!(names.map(|name| hip.keeps(name)), [true, false, true, true, false]);
    assert!(settings.operations(Domain::KernelDispatch).keeps("any"));
    let error = given(&[("ROCM_RCCL_API_OPERATIONS", "nccl(")]).unwrap_err();
    assert!(error.starts_with("'nccl(' is no regular expression"), "{error}");
}

#[test]
fn events_name_an_instance_and_a_device() {
    let settings = given(&[("ROCM_EVENTS", "SQ_WAVES;TCC_HIT[3]:Device=1 SQ_WAVES")]).unwrap();
    let parts = |it: &DeviceEvent| (it.label(), it.device);
    let events: Vec<_> = settings.rocm_events.iter().map(parts).collect();
    assert_eq!(events, [("SQ_WAVES".into(), None), ("TCC_HIT[3]".into(), Some(1))]);
    for bad in ["A[", "A[x]", "A:gpu=1", "A:device=", "[0]", "../A"] {
        assert!(given(&[("ROCM_EVENTS", bad)]).unwrap_err().contains(bad));
    }
}

#[test]
fn a_range_of_gpus_has_both_its_ends() {
    let settings = given(&[("SAMPLING_GPUS", "1-2"), ("AMD_SMI_METRICS", "Temp")]).unwrap();
    assert_eq!([0, 1, 2, 3].map(|gpu| settings.samples_gpu(gpu)), [false, true, true, false]);
    let metrics = [GpuMetric::Busy, GpuMetric::Temperature];
    assert_eq!(metrics.map(|metric| settings.samples_gpu_metric(metric)), [false, true]);
    assert!(!given(&[("SAMPLING_GPUS", "off")]).unwrap().samples_gpus());
    assert!(given(&[("AMD_SMI_METRICS", "pwer")]).unwrap_err().ends_with("did you mean power?"));
}
