//! The time of the devices and their counters, in the profiles.

use rocprof_sys_harness::{Profile, Scratch, read_with_hatchet};

use super::{DROP_NOTE, ODD_NAME, export, two_gpus};

fn rows(scratch: &Scratch, file: &str) -> Vec<String> {
    let rows = Profile::read(scratch.find_one(file)).rows;
    rows.iter().map(|row| format!("{}|{}|{}", row.path.join(" > "), row.count, row.sum)).collect()
}

#[test]
fn each_device_has_its_time_by_kernel_and_copy_and_a_file_for_each_counter() {
    let (scratch, _) = export(&two_gpus(), "--set TIMING_UNITS=ns");
    assert_eq!(
        rows(&scratch, r"device_time-4000\.json"),
        [
            "GPU 0|4|5400",
            "GPU 0 > HOST_TO_DEVICE|1|400",
            "GPU 0 > blas::saxpy<float>|3|5000",
            "GPU 1|2|700",
            &format!("GPU 1 > {ODD_NAME}|1|500"),
            "GPU 1 > FILL|1|200",
        ]
    );
    let (waves, busy) = (r"rocprof-device-0-SQ_WAVES-4000", r"rocprof-device-1-TA_BUSY\[1\]-4000");
    assert_eq!(rows(&scratch, &format!(r"{waves}\.json")), ["blas::saxpy<float>|3|192"]);
    assert_eq!(rows(&scratch, &format!(r"{busy}\.json")), [format!("{ODD_NAME}|1|0.25")]);
    let text = std::fs::read_to_string(scratch.find_one(&format!(r"{waves}\.txt"))).unwrap();
    let row = text.lines().find(|line| line.contains("saxpy")).unwrap();
    let cells: Vec<_> = row.split(" | ").map(str::trim).collect();
    assert_eq!(cells[5..9], ["192.000", "64.000", "32.000", "96.000"], "{text}");
    assert!(text.contains(DROP_NOTE), "{text}");

    let sum = |file: &str, name: &str, column: &str| {
        let rows = read_with_hatchet(&scratch.find_one(&format!(r"{file}\.json")));
        let row = rows.iter().find(|row| row.path.last().unwrap() == name).unwrap();
        row.columns[column].as_f64().unwrap_or_else(|| panic!("{row:?}"))
    };
    assert_eq!(sum("device_time-4000", "blas::saxpy<float>", "sum.device_time (inc)"), 5000.0);
    assert_eq!(sum(busy, ODD_NAME, "sum.rocprof-device-1-ta_busy[1] (inc)"), 0.25);
}
