//! The one table of settings. Parsing, the flags of `rocprof-sys-run`, `rocprof-sys-avail` and the
//! manual's tables all derive from it.
//!
//! A setting that works has a field in [`Settings`]. Any other says so when it is given a value
//! other than its default.

use std::num::NonZeroU32;
use std::time::Duration;

use crate::definition::{Definition, Group, Support, bare_name, check};
use crate::rocm::Patterns;
use crate::value::Value;
use crate::{
    Categories, CausalBackend, CausalMode, ClockChoice, Components, Counters, Cpus, DeviceEvent,
    Domains, FillPolicy, GpuMetrics, Gpus, MemoryUnit, Mode, Periods, RankList, ResultName,
    ScopePatterns, Speedups, ThreadList, Throttle, TimeUnit, WindowClock,
};

macro_rules! row {
    ($support:ident $group:ident $name:ident $type:ty, $default:literal $description:literal) => {
        Definition {
            name: stringify!($name),
            kind: <$type>::KIND,
            default: $default,
            group: Group::$group,
            support: Support::$support,
            description: $description,
            check: check::<$type>,
        }
    };
}

/// A row that has no field: [`Settings::operations`] reads its text.
macro_rules! operations {
    ($support:ident $domain:literal $end:literal, $description:expr) => {
        Definition {
            name: concat!("ROCM_", $domain, "_OPERATIONS", $end),
            description: $description,
            ..row!($support Operations ROCM Patterns, "" "")
        }
    };
}

macro_rules! settings {
    (
        Works { $($group:ident {
            $($name:ident $field:ident: $type:ty = $default:literal, $description:literal;)+
        })+ }
        Operations { $($domain:literal $(($calls:ident))?)+ }
        $($support:ident { $($other_group:ident {
            $($other:ident: $other_type:ty = $other_default:literal, $other_description:literal;)+
        })+ })+
    ) => {
        /// Every setting.
        pub static TABLE: &[Definition] = &[
            $($(row!(Works $group $name $type, $default $description),)+)+
            $(
                operations!(Works $domain "", "Trace only the operations that match one of these regular expressions"),
                operations!(Works $domain "_EXCLUDE", "Leave out those that match"),
                $(operations!(NotYet $domain "_ANNOTATE_BACKTRACE", concat!("Annotate the ", stringify!($calls), " that match with their callers")),)?
            )+
            $($($(row!($support $other_group $other $other_type, $other_default $other_description),)+)+)+
        ];

        /// The values of the settings that work.
        #[derive(Clone, Debug, PartialEq)]
        pub struct Settings {
            $($(#[doc = $description] pub $field: $type,)+)+
            /// The text of each setting that was given a value.
            given: Vec<(&'static str, String)>,
        }

        impl Default for Settings {
            fn default() -> Self {
                Self { $($($field: default($default),)+)+ given: Vec::new() }
            }
        }

        impl Settings {
            fn assign(&mut self, name: &str, text: &str) -> Result<(), String> {
                match name {
                    $($(stringify!($name) => self.$field = Value::parse(text, &mut Vec::new())?,)+)+
                    _ => {}
                }
                Ok(())
            }
        }
    };
}

fn default<T: Value>(text: &str) -> T {
    T::parse(text, &mut Vec::new()).expect("a default in the table is a valid value")
}

impl Settings {
    /// The settings that were given a value, by full name: what the recording keeps.
    pub fn stored(&self) -> Vec<(String, String)> {
        let pair =
            |(name, text): &(&str, String)| (format!("{}{name}", crate::PREFIX), text.clone());
        self.given.iter().map(pair).collect()
    }

    /// The settings of the run that [`stored`](Self::stored) these. Names and values that only
    /// another version understands keep their defaults.
    pub fn from_stored(stored: &[(String, String)]) -> Self {
        let mut settings = Self::default();
        for (name, text) in stored {
            if let Some(definition) = Definition::named(&bare_name(name)) {
                settings.set(definition, text).ok();
            }
        }
        settings
    }

    /// Gives a setting a value, or says what was expected and changes nothing.
    pub fn set(&mut self, definition: &Definition, text: &str) -> Result<(), String> {
        definition.validate(text)?;
        self.assign(definition.name, text.trim())?;
        self.given.retain(|(name, _)| *name != definition.name);
        self.given.push((definition.name, text.trim().to_owned()));
        Ok(())
    }

    /// The value of a setting as it was given, or its default.
    pub fn text_of(&self, definition: &Definition) -> &str {
        self.given_text(definition).unwrap_or(definition.default)
    }

    /// The value of a setting, if it was given one.
    pub fn given_text(&self, definition: &Definition) -> Option<&str> {
        self.given.iter().find(|(name, _)| *name == definition.name).map(|(_, text)| text.as_str())
    }
}

type List = Vec<String>;

settings! {
    Works {
        General {
            ENABLED enabled: bool = "true", "Record at all. When off, a rewritten program runs as the original does and writes nothing";
            MODE mode: Mode = "trace", "trace; sampling, which turns USE_SAMPLING on; or coverage or causal, which turn the trace, the profile and sampling off";
            TRACE trace: bool = "true", "Write the Perfetto trace";
            PROFILE profile: bool = "true", "Write the call-tree profile";
            USE_CODE_COVERAGE use_code_coverage: bool = "true", "Write the coverage of files that were rewritten with --coverage";
            HTML_OUTPUT html_output: bool = "true", "Write report.html, one page with the results of the process or the job";
            VERBOSE verbose: i32 = "0", "How much to say on stderr: below 0 only warnings and errors, above 0 also the settings";
            DEBUG debug: bool = "false", "The same as a VERBOSE of 3";
        }
        Recording {
            THROTTLE throttle: Throttle = "auto", "Mute functions that prove hot and tiny: on, off, or auto (on unless the file was rewritten with a size flag)";
            THROTTLE_RECHECK throttle_recheck: Duration = "1", "The shortest time, in seconds, before muted functions are recorded again to see whether they have turned slow; 0 for never";
            INSTRUMENTATION_INTERVAL instrumentation_interval: NonZeroU32 = "1", "Record only every Nth call of each function on each thread";
            INIT_ENABLED init_enabled: bool = "true", "Record functions from the start. When off, from rocprofsys_user_start_trace";
            TRACE_DELAY trace_delay: Duration = "0", "Seconds before anything is collected";
            TRACE_DURATION trace_duration: Duration = "0", "Seconds for which events are collected; 0 is to the end";
            TRACE_PERIODS trace_periods: Periods = "", "Further windows, one after another, each as delay:duration[:repeat[:clock]]";
            TRACE_PERIOD_CLOCK_ID trace_period_clock_id: WindowClock = "CLOCK_REALTIME", "The clock of the windows: realtime, monotonic, cputime, monotonic_raw, realtime_coarse, monotonic_coarse or boottime";
            ENABLE_CATEGORIES enable_categories: Categories = "", "Record only these categories, such as host or user";
            DISABLE_CATEGORIES disable_categories: Categories = "", "Record all but these categories";
            RECORDING_LIMIT_MB recording_limit_mb: u32 = "4096", "The most that one process's recording takes on disk; 0 is no limit";
            PERFETTO_FILL_POLICY perfetto_fill_policy: FillPolicy = "discard", "What goes at that limit: the newest events (discard) or the oldest (ring_buffer)";
            CLOCK clock: ClockChoice = "auto", "The source of time stamps: tsc, kernel, or auto (the time stamp counter where it can be trusted)";
            ENABLE_SIGNAL_HANDLER enable_signal_handler: bool = "true", "Write the outputs when a signal ends the program";
            TMPDIR tmpdir: String = "", "The folder of the live buffers, which must be local to the node; empty lets the runtime choose";
        }
        Trace {
            PERFETTO_FILE perfetto_file: String = "perfetto-trace.proto", "The name of the trace. With a folder in it, OUTPUT_PATH and OUTPUT_PREFIX do not apply";
            TRACE_BUDGET_MB trace_budget_mb: u32 = "100", "The size past which the export drops the shortest slices; 0 is no limit";
            USE_OTF2 use_otf2: bool = "false", "Write an OTF2 archive of the job, for Vampir and Scalasca";
            TRACE_RANKS trace_ranks: RankList = "", "The ranks that get a Perfetto trace and a place in merged.proto, as in 0-15,64; empty for all";
            PERFETTO_COMBINE_TRACES perfetto_combine_traces: bool = "true", "Also write merged.proto, the trace of all ranks of a job";
            PERFETTO_ANNOTATIONS perfetto_annotations: bool = "true", "Attach annotations to slices";
            USE_ROCPD use_rocpd: bool = "false", "Write the rocpd database, an SQLite file with every call, sample and counter value";
        }
        Profile {
            TIMEMORY_COMPONENTS timemory_components: Components = "wall_clock", "What to measure for each region; each component gets its own files";
            FLAT_PROFILE flat_profile: bool = "false", "One row for each function, whoever called it";
            TIMELINE_PROFILE timeline_profile: bool = "false", "One row for each call";
            COLLAPSE_THREADS collapse_threads: bool = "false", "Merge equal call paths of different threads";
            COLLAPSE_PROCESSES collapse_processes: bool = "false", "Also write a profile in which equal call paths of all ranks are merged";
            NODE_COUNT node_count: u32 = "0", "If above 0, write such a profile for each of this many groups of ranks";
            MAX_DEPTH max_depth: u32 = "65535", "The deepest level of the call tree that is shown";
            MAX_CALL_PATHS max_call_paths: NonZeroU32 = "50000", "The most call paths in a profile; lighter ones are summed for each function";
            SAMPLING_INCLUDE_INLINES sampling_include_inlines: bool = "false", "Give inlined calls frames of their own in sampled stacks";
            SAMPLING_KEEP_INTERNAL sampling_keep_internal: bool = "true", "Keep the frames of rocprof-sys's runtime in sampled stacks";
            MAX_WIDTH max_width: u32 = "120", "The widest label in the text table";
            TIMING_UNITS timing_units: TimeUnit = "sec", "nsec, usec, msec, sec, min or hr";
            MEMORY_UNITS memory_units: MemoryUnit = "MB", "B, KB, MB, GB, KiB, MiB or GiB";
            PRECISION precision: i32 = "-1", "Decimals in the text table; negative is automatic";
            TIMING_PRECISION timing_precision: i32 = "-1", "Decimals of times; negative follows PRECISION, or else is 6";
            MEMORY_PRECISION memory_precision: i32 = "-1", "Decimals of sizes; negative follows PRECISION";
            WIDTH width: i32 = "-1", "The least width of a column of numbers";
            TIMING_WIDTH timing_width: i32 = "-1", "The least width of a column of times";
            MEMORY_WIDTH memory_width: i32 = "-1", "The least width of a column of sizes";
            SCIENTIFIC scientific: bool = "false", "Numbers in scientific notation";
            TIMING_SCIENTIFIC timing_scientific: bool = "false", "Times in scientific notation";
            MEMORY_SCIENTIFIC memory_scientific: bool = "false", "Sizes in scientific notation";
            FILE_OUTPUT file_output: bool = "true", "Write the profile to files";
            TEXT_OUTPUT text_output: bool = "true", "Write the profile as a text table";
            JSON_OUTPUT json_output: bool = "true", "Write the profile's rows as JSON";
            TREE_OUTPUT tree_output: bool = "true", "Write the profile's tree as JSON, which is what Hatchet reads";
            COUT_OUTPUT cout_output: bool = "false", "Print the text table on stdout";
        }
        Counters {
            PAPI_EVENTS papi_events: Counters = "", "The performance counters to read, by PAPI's or perf's names; rocprof-sys-avail -H lists them";
            PAPI_MULTIPLEXING papi_multiplexing: bool = "false", "Let more counters than the CPU has take turns, and scale their counts";
            USE_PROCESS_SAMPLING use_process_sampling: bool = "false", "Sample the memory, CPU time, I/O and network traffic of the process. Unless given, on with USE_SAMPLING or any of the next three";
            CPU_FREQ_ENABLED cpu_freq_enabled: bool = "false", "Also sample the frequency of every CPU, unless SAMPLING_CPUS is given";
            SAMPLING_CPUS sampling_cpus: Cpus = "none", "The CPUs whose frequency is sampled: all, none, or a list such as 0-3,8";
            NETWORK_INTERFACE network_interface: List = "", "The interfaces whose traffic is sampled; empty for the sum of all but lo";
            PROCESS_SAMPLING_FREQ process_sampling_freq: f64 = "0", "Samples of the process a second, up to 1000; unless above 0, SAMPLING_FREQ up to 100";
            PROCESS_SAMPLING_DELAY process_sampling_delay: Duration = "0", "Seconds before the first of them";
            PROCESS_SAMPLING_DURATION process_sampling_duration: f64 = "-1", "Seconds for which they are taken; 0 is to the end, and negative follows SAMPLING_DURATION";
        }
        Output {
            OUTPUT_PATH output_path: String = "rocprofsys-%tag%-output", "The output folder; may hold placeholders";
            OUTPUT_PREFIX output_prefix: String = "", "What the name of each output starts with; may hold placeholders and folders";
            TIME_OUTPUT time_output: bool = "true", "Put the outputs in a subfolder named after the time of launch";
            TIME_FORMAT time_format: String = "%F_%H.%M", "That subfolder's name, as for strftime";
            USE_PID use_pid: bool = "true", "End each name with the process id. A rank's names always end with the rank";
        }
        Sampling {
            USE_SAMPLING use_sampling: bool = "false", "Sample call stacks";
            SAMPLING_FREQ sampling_freq: f64 = "300", "Samples a second, up to 20000";
            SAMPLING_DELAY sampling_delay: Duration = "0", "Seconds before the first sample";
            SAMPLING_DURATION sampling_duration: Duration = "0", "Seconds of sampling; 0 is to the end";
            SAMPLING_TIDS sampling_tids: ThreadList = "", "The threads to sample, by order of creation from 0, as in 0,2-4; empty for all";
            SAMPLING_CPUTIME sampling_cputime: bool = "false", "Sample by CPU time, as happens anyway if no other trigger is on";
            SAMPLING_CPUTIME_FREQ sampling_cputime_freq: f64 = "-1", "If above 0, SAMPLING_FREQ for that timer";
            SAMPLING_CPUTIME_DELAY sampling_cputime_delay: f64 = "-1", "If above 0, SAMPLING_DELAY for that timer";
            SAMPLING_CPUTIME_TIDS sampling_cputime_tids: ThreadList = "", "If not empty, SAMPLING_TIDS for that timer";
            SAMPLING_REALTIME sampling_realtime: bool = "false", "Sample by real time, blocked threads too";
            SAMPLING_REALTIME_FREQ sampling_realtime_freq: f64 = "-1", "If above 0, SAMPLING_FREQ for that timer";
            SAMPLING_REALTIME_DELAY sampling_realtime_delay: f64 = "-1", "If above 0, SAMPLING_DELAY for that timer";
            SAMPLING_REALTIME_TIDS sampling_realtime_tids: ThreadList = "", "If not empty, SAMPLING_TIDS for that timer";
            SAMPLING_OVERFLOW sampling_overflow: bool = "false", "Sample when a counter overflows";
            SAMPLING_OVERFLOW_EVENT sampling_overflow_event: String = "perf::PERF_COUNT_HW_CACHE_REFERENCES", "That counter";
            SAMPLING_OVERFLOW_FREQ sampling_overflow_freq: f64 = "-1", "Events between two samples; unless above 0, as many as give SAMPLING_FREQ";
            SAMPLING_OVERFLOW_TIDS sampling_overflow_tids: ThreadList = "", "If not empty, SAMPLING_TIDS for that counter";
        }
        Wrappers {
            CRITICAL_TRACE critical_trace: bool = "false", "Record what each thread waits for, and write the critical path. Unless given, USE_OMPT is then on";
            USE_MPIP use_mpip: bool = "true", "Record the calls of MPI, with their messages, if the program has an MPI";
            TRACE_THREAD_JOIN trace_thread_join: bool = "true", "Trace pthread_join and its kin";
            TRACE_THREAD_BARRIERS trace_thread_barriers: bool = "true", "Trace pthread_barrier_wait";
            TRACE_THREAD_LOCKS trace_thread_locks: bool = "false", "Trace mutexes and condition variables";
            TRACE_THREAD_RW_LOCKS trace_thread_rw_locks: bool = "false", "Trace read-write locks";
            TRACE_THREAD_SPIN_LOCKS trace_thread_spin_locks: bool = "false", "Trace spin locks";
            USE_OMPT use_ompt: bool = "false", "Record the constructs of OpenMP, through OMPT or by wrapping libgomp";
            USE_KOKKOSP use_kokkosp: bool = "false", "Record the kernels, regions, fences and memory of Kokkos";
            KOKKOSP_DEEP_COPY kokkosp_deep_copy: bool = "false", "Record its deep copies too";
            KOKKOSP_PREFIX kokkosp_prefix: String = "", "What the names of its operations start with";
            KOKKOSP_NAME_LENGTH_MAX kokkosp_name_length_max: i64 = "0", "If above 0, leave out its operations with longer names";
            KOKKOSP_KERNEL_LOGGER kokkosp_kernel_logger: bool = "false", "Print the name of each kernel and fence as it begins";
        }
        Causal {
            USE_CAUSAL use_causal: bool = "false", "Run causal experiments; the same as a MODE of causal";
            CAUSAL_MODE causal_mode: CausalMode = "function", "What an experiment speeds up: a function or a line";
            CAUSAL_BACKEND causal_backend: CausalBackend = "auto", "What takes the samples: perf, timer, or auto";
            CAUSAL_DELAY causal_delay: Duration = "0", "Seconds before the first experiment";
            CAUSAL_DURATION causal_duration: Duration = "0", "Seconds of experiments; 0 for the rest of the run";
            CAUSAL_RANDOM_SEED causal_random_seed: u64 = "0", "The seed for the choice of speed-ups; 0 for another in each run";
            CAUSAL_END_TO_END causal_end_to_end: bool = "false", "Make one experiment of the whole run, which needs no progress points";
            CAUSAL_FIXED_SPEEDUP causal_fixed_speedup: Speedups = "", "The speed-ups to choose from, in percent, as 0,10,20-60:20; a range steps by 5 unless it says otherwise";
            CAUSAL_FILE causal_file: ResultName = "experiments", "The name of the results, without an extension";
            CAUSAL_FILE_RESET causal_file_reset: bool = "false", "Replace earlier results, and do not add to them";
            CAUSAL_BINARY_SCOPE causal_binary_scope: ScopePatterns = "%MAIN%", "Regular expressions, separated by semicolons, for the binaries to experiment in; MAIN is the executable";
            CAUSAL_SOURCE_SCOPE causal_source_scope: ScopePatterns = "", "The same for source files, as FILE or FILE:LINE";
            CAUSAL_FUNCTION_SCOPE causal_function_scope: ScopePatterns = "", "The same for functions";
            CAUSAL_BINARY_EXCLUDE causal_binary_exclude: ScopePatterns = "", "The binaries to leave out";
            CAUSAL_SOURCE_EXCLUDE causal_source_exclude: ScopePatterns = "", "The source files or lines to leave out";
            CAUSAL_FUNCTION_EXCLUDE causal_function_exclude: ScopePatterns = "", "The functions to leave out";
            CAUSAL_FUNCTION_EXCLUDE_DEFAULTS causal_function_exclude_defaults: bool = "true", "Leave out functions whose names start with _ or contain ::_M";
        }
        Gpu {
            USE_ROCM use_rocm: bool = "true", "Trace ROCm's calls, kernels and copies, if the program uses ROCm";
            ROCM_DOMAINS rocm_domains: Domains = "hip_runtime_api,marker_api,kernel_dispatch,memory_copy,scratch_memory", "The parts of ROCm to trace; also hip_api, hsa_api, rccl_api, rocdecode_api, rocjpeg_api, memory_allocation and page_migration";
            ROCM_GROUP_BY_QUEUE rocm_group_by_queue: bool = "false", "Give the trace a track for each queue, not each stream";
            ROCM_EVENTS rocm_events: Vec<DeviceEvent> = "", "The GPU counters to read for each kernel, as NAME[instance]:device=N; instance and device are optional";
            USE_RCCLP use_rcclp: bool = "false", "Trace RCCL's calls, as the domain rccl_api does";
            USE_AMD_SMI use_amd_smi: bool = "true", "With USE_PROCESS_SAMPLING, sample the metrics of AMD GPUs. Giving this or one of the next two turns that on";
            AMD_SMI_METRICS amd_smi_metrics: GpuMetrics = "busy,temp,power,mem_usage", "Which metrics; also vcn_activity and jpeg_activity, or all or none";
            SAMPLING_GPUS sampling_gpus: Gpus = "all", "Of which GPUs: all, none, or a list such as 0-3,6";
            USE_OPENCL use_opencl: bool = "true", "Trace OpenCL's calls, kernels and transfers, if the program uses OpenCL";
        }
        Config {
            CONFIG_FILE config_file: String = "", "Config files, separated by : or ;. Empty reads ~/.rocprof-sys.cfg and ~/.rocprof-sys.json if they exist";
            STRICT_CONFIG strict_config: bool = "true", "An unknown name in a text config file is an error, not a warning";
            SUPPRESS_CONFIG suppress_config: bool = "false", "Read no config file";
            SUPPRESS_PARSING suppress_parsing: bool = "false", "Take no setting from the environment but those of this group";
        }
    }
    Operations {
        "HIP_RUNTIME_API" (calls) "HIP_COMPILER_API" (calls) "HSA_CORE_API" (calls) "HSA_AMD_EXT_API" (calls)
        "HSA_IMAGE_EXT_API" (calls) "HSA_FINALIZE_EXT_API" (calls) "MARKER_API" (calls) "RCCL_API" (calls)
        "ROCDECODE_API" (calls) "ROCJPEG_API" (calls) "MEMORY_COPY" "MEMORY_ALLOCATION"
    }
    NotNeeded {
        General {
            MONOCHROME: bool = "true", "Messages are never coloured";
            DL_VERBOSE: i32 = "0", "There is no separate loader; VERBOSE covers everything";
            CI: bool = "false", "There are no extra self-checks";
            NUM_THREADS_HINT: i64 = "1", "Each thread gets its buffer when it starts, with no limit";
            THREAD_POOL_SIZE: i64 = "1", "The export runs in a process of its own";
            SAMPLING_ALLOCATOR_SIZE: i64 = "8", "There is no such allocator";
            USE_TEMPORARY_FILES: bool = "true", "Events always go to disk as the run proceeds";
        }
        Trace {
            PERFETTO_BUFFER_SIZE_KB: i64 = "1024000", "The trace is not held in memory; RECORDING_LIMIT_MB and TRACE_BUDGET_MB limit its size";
            PERFETTO_SHMEM_SIZE_HINT_KB: i64 = "4096", "Perfetto's shared memory is not used";
        }
        Sampling {
            SAMPLING_CPUTIME_SIGNAL: i32 = "23", "Every trigger uses SIGURG, and the program keeps its own use of that and of all other signals";
            SAMPLING_REALTIME_SIGNAL: i32 = "23", "Every trigger uses SIGURG";
            SAMPLING_OVERFLOW_SIGNAL: i32 = "23", "Every trigger uses SIGURG";
            SAMPLING_KEEP_DYNINST_SUFFIX: bool = "false", "A rewritten function keeps its name";
        }
        Counters {
            PAPI_QUIET: bool = "false", "The PAPI library is not used";
            PAPI_THREADING: bool = "true", "Each thread counts for itself";
        }
        Profile {
            ADD_SECONDARY: bool = "true", "No component has secondary rows";
            MAX_THREAD_BOOKMARKS: i64 = "50", "Each thread has a call tree of its own";
        }
        Gpu {
            USE_ROCPROFILER: bool = "true", "ROCM_EVENTS alone turns the GPU's counters on";
        }
    }
    NotYet {
        Trace {
            PERFETTO_BACKEND: String = "inprocess", "Send the trace to Perfetto's daemon (system, all)";
        }
        Profile {
            DIFF_OUTPUT: bool = "false", "Compare with an earlier profile";
            INPUT_PATH: String = "", "The folder of that profile";
            INPUT_PREFIX: String = "", "The prefix of that profile";
            INPUT_EXTENSIONS: String = "json,xml", "The extensions of that profile";
        }
        General {
            CPU_AFFINITY: bool = "false", "Pin threads to CPUs";
        }
        Counters {
            PAPI_FAIL_ON_ERROR: bool = "false", "End the program if a counter cannot be read";
            PAPI_OVERFLOW: i64 = "0", "The count at which a counter overflows";
        }
    }
}
