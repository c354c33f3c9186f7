//! The known work of the check: a process that copies a buffer to a GPU, adds to it there, and copies
//! it back. It needs no compiler but hipRTC.
//!
//! Its stdout has lines of a word and a text: `hip VERSION`, `absent CAUSE`, `no-kernel CAUSE`,
//! `failed CAUSE`, and at last `right .`.

use std::ffi::{CString, c_char, c_int, c_uint, c_void};
use std::io::Read;
use std::ptr::{null, null_mut};

use crate::gpu::library::{Library, functions};

pub(crate) const FLAG: &str = "--internal-gpu-work";
pub(super) const KERNEL: &str = "rocprof_sys_check";
pub(super) const LAUNCHES: usize = 10;
/// Whole waves, of either size.
pub(super) const GROUP: u32 = 640;
pub(super) const ITEMS: u32 = 8192 * GROUP;
/// HIP makes small copies without the copy engines.
pub(super) const BYTES: usize = ITEMS as usize * size_of::<u32>();

const HIP: [&str; 4] =
    ["libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"];
const COMPILER: [&str; 3] = ["libhiprtc.so", "libhiprtc.so.7", "libhiprtc.so.6"];
const HOST_TO_DEVICE: c_int = 1;
const DEVICE_TO_HOST: c_int = 2;

type Pointer = *mut c_void;

functions! {
    Hip {
        hipRuntimeGetVersion(*mut c_int) -> c_int;
        hipGetDeviceCount(*mut c_int) -> c_int;
        hipHostMalloc(*mut Pointer, usize, c_uint) -> c_int;
        hipMalloc(*mut Pointer, usize) -> c_int;
        hipMemcpy(Pointer, Pointer, usize, c_int) -> c_int;
        hipModuleLoadData(*mut Pointer, *const u8) -> c_int;
        hipModuleGetFunction(*mut Pointer, Pointer, *const c_char) -> c_int;
        hipModuleLaunchKernel(Pointer, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Pointer, *mut Pointer, *mut Pointer) -> c_int;
        hipDeviceSynchronize() -> c_int;
        hipFree(Pointer) -> c_int;
    }
}

functions! {
    Compiler {
        hiprtcCreateProgram(*mut Pointer, *const c_char, *const c_char, c_int, *const Pointer, *const Pointer) -> c_int;
        hiprtcCompileProgram(Pointer, c_int, *const Pointer) -> c_int;
        hiprtcGetCodeSize(Pointer, *mut usize) -> c_int;
        hiprtcGetCode(Pointer, *mut u8) -> c_int;
    }
}

/// Calls a function, and returns from the caller unless that succeeds.
macro_rules! call {
    ($library:ident.$function:ident($($argument:expr),*)) => {
        match ($library.$function)($($argument),*) {
            0 => {}
            error => return Err(format!("{} gave error {error}", stringify!($function))),
        }
    };
}

/// Gives the exit status.
pub(crate) fn run() -> u8 {
    match open().map(|hip| work(&hip)) {
        Err(cause) => println!("absent {cause}"),
        Ok(Err(cause)) => println!("failed {cause}"),
        Ok(Ok(())) => println!("right ."),
    }
    0
}

fn open() -> Result<Hip, String> {
    let (hip, mut version, mut count) = (Hip::of(&Library::open(&HIP)?)?, 0, 0);
    // SAFETY: each call writes its number.
    let error = unsafe {
        if (hip.hipRuntimeGetVersion)(&mut version) == 0 {
            println!(
                "hip {}.{}.{}",
                version / 10_000_000,
                version / 100_000 % 100,
                version % 100_000
            );
        }
        (hip.hipGetDeviceCount)(&mut count)
    };
    if count > 0 { Ok(hip) } else { Err(format!("HIP finds no GPU (error {error})")) }
}

fn work(hip: &Hip) -> Result<(), String> {
    let (mut host, mut device) = (null_mut(), null_mut());
    // SAFETY: both buffers have `BYTES`, the kernel has an item for each word, and no copy is under way
    // while the host's words are used.
    unsafe {
        call!(hip.hipHostMalloc(&mut host, BYTES, 0));
        call!(hip.hipMalloc(&mut device, BYTES));
        let words = || std::slice::from_raw_parts_mut(host.cast::<u32>(), ITEMS as usize);
        words().copy_from_slice(&[7].repeat(ITEMS as usize));
        call!(hip.hipMemcpy(device, host, BYTES, HOST_TO_DEVICE));
        let kernel = kernel(hip).inspect_err(|cause| println!("no-kernel {cause}")).ok();
        let launches = if kernel.is_some() { LAUNCHES } else { 0 };
        for kernel in kernel.into_iter().cycle().take(launches) {
            let (mut arguments, none) = ([(&raw mut device).cast()], null_mut());
            let (groups, arguments) = (ITEMS / GROUP, arguments.as_mut_ptr());
            call!(hip.hipModuleLaunchKernel(
                kernel,
                groups,
                1,
                1,
                GROUP,
                1,
                1,
                0,
                none,
                arguments,
                none.cast()
            ));
            call!(hip.hipDeviceSynchronize());
        }
        host.write_bytes(0, BYTES);
        call!(hip.hipMemcpy(host, device, BYTES, DEVICE_TO_HOST));
        if words() != [7 + launches as u32].repeat(ITEMS as usize) {
            return Err("the GPU's results are wrong".into());
        }
        // The check closes stdin once the GPUs' metrics have been read.
        std::io::stdin().read_to_end(&mut Vec::new()).ok();
        call!(hip.hipFree(device));
    }
    Ok(())
}

fn kernel(hip: &Hip) -> Result<Pointer, String> {
    let compiler = Compiler::of(&Library::open(&COMPILER)?)?;
    let body = "words[blockIdx.x * blockDim.x + threadIdx.x] += 1;";
    let source = format!("extern \"C\" __global__ void {KERNEL}(unsigned *words) {{ {body} }}");
    let [source, name] = [&source, KERNEL].map(|text| CString::new(text).unwrap_or_default());
    let (mut program, mut size, mut module, mut kernel) = (null_mut(), 0, null_mut(), null_mut());
    // SAFETY: the strings outlast the calls, and the code has the room that was asked for, for ever.
    unsafe {
        call!(compiler.hiprtcCreateProgram(
            &mut program,
            source.as_ptr(),
            c"check.cu".as_ptr(),
            0,
            null(),
            null()
        ));
        call!(compiler.hiprtcCompileProgram(program, 0, null()));
        call!(compiler.hiprtcGetCodeSize(program, &mut size));
        let code = vec![0; size].leak();
        call!(compiler.hiprtcGetCode(program, code.as_mut_ptr()));
        call!(hip.hipModuleLoadData(&mut module, code.as_ptr()));
        call!(hip.hipModuleGetFunction(&mut kernel, module, name.as_ptr()));
    }
    Ok(kernel)
}
