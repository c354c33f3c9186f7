#%Module1.0
module-whatis "rocprof-sys @VERSION@: a binary-rewriting instrumenter and whole-system profiler"

# This file is ROOT/share/modulefiles/rocprof-sys/@VERSION@, or a link to that.
set root [file normalize $ModulesCurrentModulefile/../../../..]

prepend-path PATH @COMMANDS@
prepend-path PKG_CONFIG_PATH $root/lib/pkgconfig
prepend-path CMAKE_PREFIX_PATH $root
prepend-path MANPATH $root/share/man
# The empty entry stands for the system's own pages.
append-path MANPATH {}
