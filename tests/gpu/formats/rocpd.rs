//! The tables of the GPUs, through the schema's views.

use rocprof_sys_harness::{Database, SYNTHETIC_START_NS};
use serde_json::json;

use super::{DROP_NOTE, ODD_NAME, SAXPY, export, two_gpus};

#[test]
fn every_activity_is_in_its_view_and_leads_to_its_call() {
    let (scratch, _) = export(&two_gpus(), "--set USE_ROCPD=on");
    let database = Database::open(&scratch, r"rocpd-4000\.db");
    let rows = |sql: &str| database.rows(&sql.replace("T0", &SYNTHETIC_START_NS.to_string()));
    let saxpy = "blas::saxpy<float>";
    assert_eq!(
        rows(
            "select k.name, k.start - T0, k.duration, agent_type_index, queue_id, stream_id,
                 dispatch_id, kernel_id, k.corr_id, r.start - T0 as called
             from kernels k join regions r using (stack_id, corr_id, tid) order by 2"
        ),
        json!([
            [saxpy, 3020, 1000, 0, 1, 5, 103, 7, 3, 3000],
            [saxpy, 3600, 1000, 0, 1, 5, 104, 7, 4, 3100],
            [ODD_NAME, 4300, 500, 1, 2, 6, 106, 8, 6, 3300],
            [saxpy, 5000, 3000, 0, 1, 5, 105, 7, 5, 3200],
        ])
    );
    assert_eq!(
        rows(
            "select grid_x, grid_y, workgroup_x, lds_size, scratch_size, vgpr_count, k.sgpr_count,
                 stream, kernel_name, uri
             from kernels k join kernel_symbols s on s.id = k.kernel_id
             join code_objects c on c.id = k.code_object_id where dispatch_id = 103"
        ),
        json!([[1024, 2, 64, 512, 16, 8, 24, "HIP Activity Stream 5", SAXPY, "file:///app"]])
    );
    assert_eq!(
        rows(
            "select name, start - T0, duration, size, src_agent_type, dst_device, dst_address,
                 stream_id, tid from memory_copies"
        ),
        json!([["HOST_TO_DEVICE", 2500, 400, 4096, "CPU", "gfx90a", 0x7000, 5, 4000]])
    );
    assert_eq!(
        rows(
            "select type, level, start - T0, address, size, agent_abs_index from memory_allocations"
        ),
        json!([["ALLOC", "REAL", 1010, 0x7000, 4096, 2], ["FREE", "REAL", 10010, 0x7000, 4096, 2]])
    );
    assert_eq!(
        rows("select dispatch_id, counter_name, value from counters_collection order by 1"),
        json!([
            [103, "SQ_WAVES", 32.0],
            [104, "SQ_WAVES", 64.0],
            [105, "SQ_WAVES", 96.0],
            [106, "TA_BUSY[1]", 0.25]
        ])
    );
    assert_eq!(
        rows(
            "select name, tid, timestamp - T0, arg_value from samples join events_args using (event_id)
             where arg_name = 'wall_ns'"
        ),
        json!([["FILL", 4321, 9000, "200"]])
    );
    assert_eq!(
        rows("select user_name, extdata ->> 'cu_count' from rocpd_info_agent where type = 'GPU'"),
        json!([["GPU 0", "104"], ["GPU 1", "104"]])
    );
    assert_eq!(
        rows("select total_calls, total_duration from top_kernels"),
        json!([[3, 5.0], [1, 0.5]])
    );
    assert_eq!(rows("select value from rocpd_metadata where tag = 'note'"), json!([[DROP_NOTE]]));
}

#[test]
fn a_window_has_only_its_part() {
    let (scratch, _) = export(&two_gpus(), "--set USE_ROCPD=on --from 4700ns --to 6us");
    let database = Database::open(&scratch, r"rocpd-4000-.*\.db");
    let durations = database.rows("select duration, value from counters_collection order by start");
    assert_eq!(durations, json!([[100, 0.25], [1000, 96.0]]));
    assert_eq!(database.rows("select count(*) from memory_allocations"), json!([[0]]));
}
