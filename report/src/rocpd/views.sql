-- The views of schema 3, by the names and columns that its readers expect. A file holds one process,
-- so an id alone finds a row.

CREATE VIEW processes AS
SELECT nid, machine_id, system_name, hostname, "release" AS system_release, version AS system_version,
    process.guid, ppid, pid, init, start, "end", fini, command
FROM rocpd_info_process process JOIN rocpd_info_node node ON node.id = nid;

CREATE VIEW threads AS
SELECT processes.nid, machine_id, system_name, hostname, system_release, system_version, processes.guid,
    processes.ppid, processes.pid, tid, thread.start, thread."end", name
FROM rocpd_info_thread thread, processes;

-- What the CPU did.

CREATE VIEW regions AS
SELECT region.id, region.guid, category.string AS category, label.string AS name, region.nid, region.pid,
    thread.tid, region.start, region."end", region."end" - region.start AS duration, event_id, stack_id,
    parent_stack_id, correlation_id AS corr_id, event.extdata, call_stack, line_info
FROM rocpd_region region
JOIN rocpd_event event ON event.id = event_id
JOIN rocpd_info_thread thread ON thread.id = region.tid
JOIN rocpd_string label ON label.id = name_id
LEFT JOIN rocpd_string category ON category.id = category_id;

CREATE VIEW region_args AS
SELECT region.id, region.guid, nid, pid, type, name, value
FROM rocpd_region region JOIN rocpd_arg USING (event_id);

CREATE VIEW samples AS
SELECT sample.id, sample.guid, category.string AS category, label.string AS name, track.nid, track.pid,
    thread.tid, timestamp, event_id, stack_id, parent_stack_id, correlation_id AS corr_id, event.extdata,
    call_stack, line_info
FROM rocpd_sample sample
JOIN rocpd_event event ON event.id = event_id
JOIN rocpd_track track ON track.id = track_id
JOIN rocpd_info_thread thread ON thread.id = track.tid
LEFT JOIN rocpd_string label ON label.id = name_id
LEFT JOIN rocpd_string category ON category.id = category_id;

CREATE VIEW sample_regions AS
SELECT id, guid, category, name, nid, pid, tid, timestamp AS start, timestamp AS "end", 0 AS duration,
    event_id, stack_id, parent_stack_id, corr_id, extdata, call_stack, line_info
FROM samples;

CREATE VIEW regions_and_samples AS SELECT * FROM regions UNION ALL SELECT * FROM sample_regions;

CREATE VIEW events_args AS
SELECT event_id, string AS category, stack_id, parent_stack_id, correlation_id, position AS arg_position,
    type AS arg_type, name AS arg_name, value AS arg_value, call_stack, line_info, arg.extdata
FROM rocpd_arg arg
JOIN rocpd_event event ON event.id = event_id
LEFT JOIN rocpd_string category ON category.id = category_id;

CREATE VIEW pmc_info AS
SELECT counter.id, counter.guid, counter.nid, counter.pid, absolute_index AS agent_abs_index, is_constant,
    is_derived, counter.name, description, block, expression
FROM rocpd_info_pmc counter JOIN rocpd_info_agent agent ON agent.id = agent_id;

-- Ours alone: the schema's own views show only the counters of kernels.
CREATE VIEW counter_values AS
SELECT counter.name, units, value, tid, timestamp, region_id
FROM (SELECT event_id, tid, timestamp, NULL AS region_id FROM samples
    UNION ALL SELECT event_id, tid, "end", id FROM regions)
JOIN rocpd_pmc_event USING (event_id)
JOIN rocpd_info_pmc counter ON counter.id = pmc_id;

-- What the GPUs did.

CREATE VIEW code_objects AS
SELECT code.id, code.guid, code.nid, code.pid, absolute_index AS agent_abs_index, uri, load_base, load_size,
    load_delta, storage_type AS storage_type_str,
    json_extract(code.extdata, '$.size') AS code_object_size,
    json_extract(code.extdata, '$.storage_type') AS storage_type,
    json_extract(code.extdata, '$.memory_base') AS memory_base,
    json_extract(code.extdata, '$.memory_size') AS memory_size
FROM rocpd_info_code_object code JOIN rocpd_info_agent agent ON agent.id = agent_id;

CREATE VIEW kernel_symbols AS
SELECT id, guid, nid, pid, code_object_id, kernel_name, display_name, kernel_object, kernarg_segment_size,
    kernarg_segment_alignment, group_segment_size, private_segment_size, sgpr_count, arch_vgpr_count,
    accum_vgpr_count,
    json_extract(extdata, '$.size') AS kernel_symbol_size,
    json_extract(extdata, '$.kernel_id') AS kernel_id,
    json_extract(extdata, '$.kernel_code_entry_byte_offset') AS kernel_code_entry_byte_offset,
    json_extract(extdata, '$.formatted_kernel_name') AS formatted_kernel_name,
    json_extract(extdata, '$.demangled_kernel_name') AS demangled_kernel_name,
    json_extract(extdata, '$.truncated_kernel_name') AS truncated_kernel_name,
    json_extract(extdata, '$.kernel_address.handle') AS kernel_address
FROM rocpd_info_kernel_symbol;

CREATE VIEW kernels AS
SELECT launch.id, launch.guid, thread.tid, category.string AS category, around.string AS region,
    display_name AS name, launch.nid, launch.pid, absolute_index AS agent_abs_index,
    logical_index AS agent_log_index, type_index AS agent_type_index, agent.type AS agent_type,
    code_object_id, kernel_id, dispatch_id, stream_id, queue_id, queue.name AS queue, stream.name AS stream,
    launch.start, launch."end", launch."end" - launch.start AS duration,
    grid_size_x AS grid_x, grid_size_y AS grid_y, grid_size_z AS grid_z,
    workgroup_size_x AS workgroup_x, workgroup_size_y AS workgroup_y, workgroup_size_z AS workgroup_z,
    launch.group_segment_size AS lds_size, launch.private_segment_size AS scratch_size,
    arch_vgpr_count AS vgpr_count, accum_vgpr_count, sgpr_count,
    symbol.group_segment_size AS static_lds_size, symbol.private_segment_size AS static_scratch_size,
    stack_id, parent_stack_id, correlation_id AS corr_id
FROM rocpd_kernel_dispatch launch
JOIN rocpd_event event ON event.id = event_id
JOIN rocpd_info_thread thread ON thread.id = launch.tid
JOIN rocpd_info_agent agent ON agent.id = agent_id
JOIN rocpd_info_kernel_symbol symbol ON symbol.id = kernel_id
JOIN rocpd_info_queue queue ON queue.id = queue_id
JOIN rocpd_string around ON around.id = region_name_id
LEFT JOIN rocpd_info_stream stream ON stream.id = stream_id
LEFT JOIN rocpd_string category ON category.id = category_id;

CREATE VIEW pmc_events AS
SELECT reading.id, reading.guid, pmc_id, event_id, string AS category, display_name AS name, launch.nid,
    launch.pid, dispatch_id, start, "end", "end" - start AS duration, counter.name AS counter_name,
    value AS counter_value
FROM rocpd_kernel_dispatch launch
JOIN rocpd_pmc_event reading USING (event_id)
JOIN rocpd_event event ON event.id = event_id
JOIN rocpd_info_pmc counter ON counter.id = pmc_id
LEFT JOIN rocpd_info_kernel_symbol symbol ON symbol.id = kernel_id
LEFT JOIN rocpd_string category ON category.id = category_id;

CREATE VIEW counters_collection AS
SELECT min(reading.id) AS id, reading.guid, dispatch_id, kernel_id, event_id, correlation_id, stack_id,
    parent_stack_id, launch.pid, thread.tid, launch.agent_id, absolute_index AS agent_abs_index,
    logical_index AS agent_log_index, type_index AS agent_type_index, agent.type AS agent_type, queue_id,
    grid_size_x, grid_size_y, grid_size_z, grid_size_x * grid_size_y * grid_size_z AS grid_size,
    display_name AS kernel_name, around.string AS kernel_region,
    workgroup_size_x, workgroup_size_y, workgroup_size_z,
    workgroup_size_x * workgroup_size_y * workgroup_size_z AS workgroup_size,
    launch.group_segment_size AS lds_block_size, launch.private_segment_size AS scratch_size,
    arch_vgpr_count AS vgpr_count, accum_vgpr_count, sgpr_count, counter.name AS counter_name,
    counter.symbol AS counter_symbol, component, description, block, expression, value_type,
    pmc_id AS counter_id, sum(value) AS value, launch.start, launch."end", is_constant, is_derived,
    launch."end" - launch.start AS duration, category.string AS category, launch.nid, event.extdata,
    code_object_id
FROM rocpd_kernel_dispatch launch
JOIN rocpd_pmc_event reading USING (event_id)
JOIN rocpd_event event ON event.id = event_id
JOIN rocpd_info_pmc counter ON counter.id = pmc_id
JOIN rocpd_info_thread thread ON thread.id = launch.tid
JOIN rocpd_info_agent agent ON agent.id = launch.agent_id
JOIN rocpd_info_kernel_symbol kernel ON kernel.id = kernel_id
LEFT JOIN rocpd_string around ON around.id = region_name_id
LEFT JOIN rocpd_string category ON category.id = category_id
GROUP BY dispatch_id, counter.name, launch.agent_id;

CREATE VIEW stream_args AS
SELECT arg.id AS argument_id, event_id, position AS arg_position, type AS arg_type, value AS arg_value,
    stream.id AS stream_id, nid, pid, stream.name AS stream_name, stream.extdata
FROM rocpd_info_stream stream
JOIN rocpd_arg arg ON arg.name = 'stream' AND json_extract(arg.extdata, '$.stream_id') = stream.id;

CREATE VIEW memory_copies AS
SELECT copy.id, copy.guid, category.string AS category, copy.nid, copy.pid, thread.tid, copy.start,
    copy."end", copy."end" - copy.start AS duration, label.string AS name, around.string AS region_name,
    stream_id, queue_id, stream.name AS stream_name, queue.name AS queue_name, size,
    target.name AS dst_device, target.absolute_index AS dst_agent_abs_index,
    target.logical_index AS dst_agent_log_index, target.type_index AS dst_agent_type_index,
    target.type AS dst_agent_type, dst_address,
    source.name AS src_device, source.absolute_index AS src_agent_abs_index,
    source.logical_index AS src_agent_log_index, source.type_index AS src_agent_type_index,
    source.type AS src_agent_type, src_address,
    stack_id, parent_stack_id, correlation_id AS corr_id
FROM rocpd_memory_copy copy
JOIN rocpd_event event ON event.id = event_id
JOIN rocpd_info_thread thread ON thread.id = copy.tid
JOIN rocpd_info_agent target ON target.id = dst_agent_id
JOIN rocpd_info_agent source ON source.id = src_agent_id
JOIN rocpd_string label ON label.id = name_id
LEFT JOIN rocpd_info_stream stream ON stream.id = stream_id
LEFT JOIN rocpd_info_queue queue ON queue.id = queue_id
LEFT JOIN rocpd_string around ON around.id = region_name_id
LEFT JOIN rocpd_string category ON category.id = category_id;

CREATE VIEW memory_allocations AS
SELECT memory.id, memory.guid, string AS category, memory.nid, memory.pid, thread.tid, memory.start,
    memory."end", memory."end" - memory.start AS duration, memory.type, level, agent.name AS agent_name,
    absolute_index AS agent_abs_index, logical_index AS agent_log_index, type_index AS agent_type_index,
    agent.type AS agent_type, address, size, queue_id, queue.name AS queue_name, stream_id,
    stream.name AS stream_name, stack_id, parent_stack_id, correlation_id AS corr_id
FROM rocpd_memory_allocate memory
JOIN rocpd_event event ON event.id = event_id
JOIN rocpd_info_thread thread ON thread.id = memory.tid
LEFT JOIN rocpd_info_agent agent ON agent.id = agent_id
LEFT JOIN rocpd_info_stream stream ON stream.id = stream_id
LEFT JOIN rocpd_info_queue queue ON queue.id = queue_id
LEFT JOIN rocpd_string category ON category.id = category_id;

CREATE VIEW scratch_memory AS
SELECT shown.id, shown.guid, shown.nid, shown.pid, shown.type AS operation, agent_name, agent_abs_index,
    agent_log_index, agent_type_index, agent_type, shown.queue_id, shown.tid,
    json_extract(stored.extdata, '$.flags') AS alloc_flags, shown.start, shown."end", duration, shown.size,
    shown.address, correlation_id, event.stack_id, event.parent_stack_id, corr_id, category,
    event.extdata AS event_extdata
FROM memory_allocations shown
JOIN rocpd_memory_allocate stored USING (id)
JOIN rocpd_event event ON event.id = event_id
WHERE shown.level = 'SCRATCH' ORDER BY shown.start;

-- Summaries. Their times are microseconds, but for those of `busy`.

CREATE VIEW top AS
SELECT name, sum(calls) AS total_calls, sum(ns) / 1e3 AS total_duration,
    sum(ns) / sum(calls) / 1e3 AS average, sum(ns) * 1e2 / sum(sum(ns)) OVER () AS percentage
FROM (SELECT string AS name, calls, ns
    FROM (SELECT name_id, count(*) AS calls, sum("end" - start) AS ns FROM rocpd_region GROUP BY 1
        UNION ALL SELECT name_id, 1, "end" - start FROM rocpd_memory_copy)
    JOIN rocpd_string label ON label.id = name_id
    UNION ALL SELECT display_name, 1, "end" - start
    FROM rocpd_kernel_dispatch JOIN rocpd_info_kernel_symbol symbol ON symbol.id = kernel_id)
GROUP BY 1 ORDER BY 3 DESC;

CREATE VIEW top_kernels AS
SELECT name, count(*) AS total_calls, sum(ns) / 1e3 AS total_duration, sum(ns) / count(*) / 1e3 AS average,
    sum(ns) * 1e2 / sum(sum(ns)) OVER () AS percentage
FROM (SELECT display_name AS name, "end" - start AS ns
    FROM rocpd_kernel_dispatch JOIN rocpd_info_kernel_symbol symbol ON symbol.id = kernel_id)
GROUP BY 1 ORDER BY 3 DESC;

CREATE VIEW busy AS
WITH work AS (SELECT agent_id, start, "end" FROM rocpd_kernel_dispatch
    UNION ALL SELECT dst_agent_id, start, "end" FROM rocpd_memory_copy),
span AS (SELECT max("end") - min(start) AS ns FROM work)
SELECT agent_id, type, sum("end" - start) AS GpuTime, ns AS WallTime, total("end" - start) / ns AS Busy
FROM span, work JOIN rocpd_info_agent agent ON agent.id = agent_id
GROUP BY agent_id;
