//! The tables of schema 3, and the views that readers use.
//!
//! ROCm's tools join databases with `SELECT * ... UNION ALL`, so the order of the columns matters.

use std::fmt::Write;

pub const VERSION: &str = "3";

const VIEWS: &str = include_str!("views.sql");

/// Each table with its columns after `id` and `guid`, as `name:type`. A type is a letter, or `>` and the
/// table whose `id` the column holds. With `!` the column is never null.
const TABLES: [(&str, &str); 19] = [
    ("string", "string:t!"),
    (
        "info_node",
        "hash:b! machine_id:t! system_name:t hostname:t release:t version:t hardware_name:t domain_name:t",
    ),
    (
        "info_process",
        "nid:>info_node! ppid:i pid:i! init:b fini:b start:b end:b command:t environment:j! extdata:j!",
    ),
    (
        "info_thread",
        "nid:>info_node! ppid:i pid:>info_process! tid:i! name:t start:b end:b extdata:j!",
    ),
    (
        "info_agent",
        "nid:>info_node! pid:>info_process! type:t absolute_index:i logical_index:i type_index:i uuid:i \
         name:t model_name:t vendor_name:t product_name:t user_name:t extdata:j!",
    ),
    ("info_queue", "nid:>info_node! pid:>info_process! name:t extdata:j!"),
    ("info_stream", "nid:>info_node! pid:>info_process! name:t extdata:j!"),
    (
        "info_pmc",
        "nid:>info_node! pid:>info_process! agent_id:>info_agent target_arch:t event_code:i instance_id:i \
         name:t! symbol:t! description:t long_description:t component:t units:t value_type:t block:t \
         expression:t is_constant:i is_derived:i extdata:j!",
    ),
    (
        "info_code_object",
        "nid:>info_node! pid:>info_process! agent_id:>info_agent uri:t load_base:b load_size:b \
         load_delta:b storage_type:t extdata:j!",
    ),
    (
        "info_kernel_symbol",
        "nid:>info_node! pid:>info_process! code_object_id:>info_code_object! kernel_name:t \
         display_name:t kernel_object:i kernarg_segment_size:i kernarg_segment_alignment:i \
         group_segment_size:i private_segment_size:i sgpr_count:i arch_vgpr_count:i accum_vgpr_count:i \
         extdata:j!",
    ),
    ("track", "nid:>info_node! pid:>info_process tid:>info_thread name_id:>string extdata:j!"),
    (
        "event",
        "category_id:>string stack_id:i parent_stack_id:i correlation_id:i call_stack:j! line_info:j! \
         extdata:j!",
    ),
    ("arg", "event_id:>event! position:i! type:t! name:t! value:t extdata:j!"),
    ("pmc_event", "event_id:>event pmc_id:>info_pmc! value:r extdata:j"),
    (
        "region",
        "nid:>info_node! pid:>info_process! tid:>info_thread! start:b! end:b! name_id:>string! \
         event_id:>event extdata:j!",
    ),
    ("sample", "track_id:>track! timestamp:b! event_id:>event extdata:j!"),
    (
        "kernel_dispatch",
        "nid:>info_node! pid:>info_process! tid:>info_thread agent_id:>info_agent! \
         kernel_id:>info_kernel_symbol! dispatch_id:i! queue_id:>info_queue! stream_id:>info_stream! \
         start:b! end:b! private_segment_size:i group_segment_size:i workgroup_size_x:i! \
         workgroup_size_y:i! workgroup_size_z:i! grid_size_x:i! grid_size_y:i! grid_size_z:i! \
         region_name_id:>string event_id:>event extdata:j!",
    ),
    (
        "memory_copy",
        "nid:>info_node! pid:>info_process! tid:>info_thread start:b! end:b! name_id:>string! \
         dst_agent_id:>info_agent dst_address:i src_agent_id:>info_agent src_address:i size:i! \
         queue_id:>info_queue stream_id:>info_stream region_name_id:>string event_id:>event extdata:j!",
    ),
    (
        "memory_allocate",
        "nid:>info_node! pid:>info_process! tid:>info_thread agent_id:>info_agent type:t level:t start:b! \
         end:b! address:i size:i! queue_id:>info_queue stream_id:>info_stream event_id:>event extdata:j!",
    ),
];

/// The statements that make an empty database. `guid` is hexadecimal digits.
pub fn statements(guid: &str) -> String {
    let guid_column = format!("guid TEXT NOT NULL DEFAULT '{guid}'");
    let metadata = ("metadata", "tag TEXT NOT NULL, value TEXT NOT NULL".to_owned());
    let others = TABLES.map(|(table, columns)| {
        let columns = columns.split(' ').map(|column| define(column, guid));
        (table, columns.fold(guid_column.clone(), |all, column| all + ", " + &column))
    });
    let mut sql = String::new();
    for (table, columns) in [metadata].into_iter().chain(others) {
        let _ = writeln!(
            sql,
            "CREATE TABLE rocpd_{table}_{guid} (id INTEGER NOT NULL PRIMARY KEY, {columns});
             CREATE VIEW rocpd_{table} AS SELECT * FROM rocpd_{table}_{guid};"
        );
    }
    sql + VIEWS
}

fn define(column: &str, guid: &str) -> String {
    let (name, kind) = column.split_once(':').expect("a column has a type");
    let required = if kind.ends_with('!') { " NOT NULL" } else { "" };
    let kind = match kind.trim_end_matches('!') {
        "i" => "INTEGER",
        "b" => "BIGINT",
        "r" => "REAL",
        "t" => "TEXT",
        "j" => "JSONB DEFAULT '{}'",
        other => &format!("INTEGER REFERENCES rocpd_{}_{guid} (id)", &other[1..]),
    };
    format!("\"{name}\" {kind}{required}")
}
