//! Every function of OpenCL 3.0 that a loader exports, and what its wrapper does.

use super::commands::{self, Work, enqueue};
use super::invocation::Invocation;
use super::{kernels, memory, queues, waits};
use crate::hooks::got::Hook;
use crate::wrappers::forward::wrappers;

/// Each line has functions with the same number of arguments, which its wrapper may use by name.
macro_rules! functions {
    ($($($name:ident)|+ ($($argument:ident),*) => $how:expr,)*) => {
        functions! { @each $([$($name)+] ($($argument),*) => $how,)* }
    };
    (@each $([$($name:ident)+] $arguments:tt => $how:expr,)*) => {
        wrappers! { HOOKS in OPENCL_API: $($(
            $name $arguments => |wrapper, words: [usize; _]| Invocation::run(wrapper, &words, $how),
        )+)*}
    };
}

pub(super) fn hooks() -> &'static [Hook] {
    HOOKS
}

/// Returns its status.
fn plain(call: &mut Invocation) {
    call.succeeds();
}

/// Returns an object, and gives its status through its last argument.
fn creator(call: &mut Invocation) {
    call.with_status_last().succeeds();
}

functions! {
    clUnloadCompiler() => plain,
    clRetainContext | clReleaseContext | clRetainSampler | clReleaseSampler
        | clRetainProgram | clReleaseProgram | clRetainKernel
        | clRetainDevice | clReleaseDevice | clRetainDeviceEXT | clReleaseDeviceEXT | clFlush
        | clEnqueueBarrier | clUnloadPlatformCompiler(a) => plain,
    clGetHostTimer(a, b) => plain,
    clGetPlatformIDs | clGetGLObjectInfo | clSetMemObjectDestructorCallback
        | clSetKernelArgSVMPointer | clGetDeviceAndHostTimer | clSetDefaultDeviceCommandQueue
        | clSetProgramReleaseCallback | clSetContextDestructorCallback
        | clEnqueueWaitForEvents(a, b, c) => plain,
    clCreateKernelsInProgram | clSetKernelArg | clSetEventCallback | clSetKernelExecInfo
        | clSetProgramSpecializationConstant(a, b, c, d) => plain,
    clGetPlatformInfo | clGetDeviceIDs | clGetDeviceInfo | clGetContextInfo | clGetMemObjectInfo
        | clGetImageInfo | clGetSamplerInfo | clGetProgramInfo | clGetKernelInfo
        | clGetGLTextureInfo | clGetGLContextInfoKHR | clCreateSubDevices | clCreateSubDevicesEXT
        | clGetPipeInfo(a, b, c, d, e) => plain,
    clGetSupportedImageFormats | clBuildProgram | clGetProgramBuildInfo | clGetKernelWorkGroupInfo
        | clGetKernelArgInfo(a, b, c, d, e, f) => plain,
    clGetKernelSubGroupInfo | clGetKernelSubGroupInfoKHR(a, b, c, d, e, f, g, h) => plain,
    clCompileProgram(a, b, c, d, e, f, g, h, i) => plain,
    clGetExtensionFunctionAddress(name) => Invocation::pass_on,
    clGetExtensionFunctionAddressForPlatform(platform, name) => Invocation::pass_on,

    clCreateUserEvent | clCloneKernel(a, b) => creator,
    clCreateKernel | clCreateSamplerWithProperties | clCreateEventFromGLsyncKHR(a, b, c) => creator,
    clCreateFromGLBuffer | clCreateFromGLRenderbuffer | clCreateEventFromEGLSyncKHR
        | clCreateProgramWithIL(a, b, c, d) => creator,
    clCreateContextFromType | clCreateSampler | clCreateProgramWithSource | clCreateSubBuffer
        | clCreateProgramWithBuiltInKernels(a, b, c, d, e) => creator,
    clCreateContext | clCreateFromGLTexture | clCreateFromGLTexture2D | clCreateFromGLTexture3D
        | clCreateFromEGLImageKHR(a, b, c, d, e, f) => creator,
    clCreateProgramWithBinary(a, b, c, d, e, f, g) => creator,
    clLinkProgram(a, b, c, d, e, f, g, h, i) => creator,

    clCreateCommandQueue(context, device, bits, status) => queues::create_with_bits,
    clCreateCommandQueueWithProperties(context, device, list, status) => queues::create_with_list,
    clRetainCommandQueue(queue) => queues::retain,
    clReleaseCommandQueue(queue) => queues::release,
    clSetCommandQueueProperty(queue, bits, enable, old) => queues::set_property,
    clGetCommandQueueInfo(queue, name, room, value, size) => queues::answer,
    clGetEventProfilingInfo(event, name, room, value, size) => queues::answer_with_time,
    clReleaseKernel(kernel) => kernels::release,

    clFinish(queue) => waits::finish,
    clWaitForEvents(count, events) => waits::wait_for_events,
    clGetEventInfo(event, name, room, value, size) => waits::poll,
    clSetUserEventStatus(event, status) => waits::set_status,
    clRetainEvent(event) => waits::retain,
    clReleaseEvent(event) => waits::release,

    clCreateBuffer(context, b, c, d, e) => memory::create,
    clCreateBufferWithProperties | clCreateImage | clCreatePipe(context, b, c, d, e, f)
        => memory::create,
    clCreateImageWithProperties(context, b, c, d, e, f, g) => memory::create,
    clCreateImage2D(context, b, c, d, e, f, g, h) => memory::create,
    clCreateImage3D(context, b, c, d, e, f, g, h, i, j) => memory::create,
    clRetainMemObject(object) => memory::retain,
    clReleaseMemObject(object) => memory::release,
    clSVMAlloc(context, flags, size, alignment) => memory::allocate_shared,
    clSVMFree(context, address) => memory::free_shared,

    clEnqueueNDRangeKernel(queue, kernel, rank, offset, grid, group, count, after, event)
        => |call| enqueue(call, 0, || kernels::range(kernel, rank, grid, group)),
    clEnqueueTask(queue, kernel, count, after, event)
        => |call| enqueue(call, 0, || kernels::task(kernel)),
    clEnqueueNativeKernel(queue, b, c, d, e, f, g, count, after, event)
        => |call| enqueue(call, 0, || Work::Other("Native kernel", 0)),

    clEnqueueReadBuffer(queue, buffer, blocks, offset, size, host, count, after, event)
        => |call| enqueue(call, blocks, || Work::Read(size)),
    clEnqueueWriteBuffer(queue, buffer, blocks, offset, size, host, count, after, event)
        => |call| enqueue(call, blocks, || Work::Write(size)),
    clEnqueueCopyBuffer(queue, from, to, d, e, size, count, after, event)
        => |call| enqueue(call, 0, || Work::Copy(size)),
    clEnqueueReadBufferRect(queue, buffer, blocks, d, e, region, g, h, i, j, k, count, after, event)
        => |call| enqueue(call, blocks, || Work::Read(memory::volume(region))),
    clEnqueueWriteBufferRect(queue, buffer, blocks, d, e, region, g, h, i, j, k, count, after, event)
        => |call| enqueue(call, blocks, || Work::Write(memory::volume(region))),
    clEnqueueCopyBufferRect(queue, from, to, d, e, region, g, h, i, j, count, after, event)
        => |call| enqueue(call, 0, || Work::Copy(memory::volume(region))),
    clEnqueueReadImage(queue, image, blocks, origin, region, f, g, host, count, after, event)
        => |call| enqueue(call, blocks, || Work::Read(memory::image_bytes(image, region))),
    clEnqueueWriteImage(queue, image, blocks, origin, region, f, g, host, count, after, event)
        => |call| enqueue(call, blocks, || Work::Write(memory::image_bytes(image, region))),
    clEnqueueCopyImage(queue, image, to, d, e, region, count, after, event)
        => |call| enqueue(call, 0, || Work::Copy(memory::image_bytes(image, region))),
    clEnqueueCopyImageToBuffer(queue, image, to, origin, region, offset, count, after, event)
        => |call| enqueue(call, 0, || Work::Copy(memory::image_bytes(image, region))),
    clEnqueueCopyBufferToImage(queue, from, image, offset, origin, region, count, after, event)
        => |call| enqueue(call, 0, || Work::Copy(memory::image_bytes(image, region))),
    clEnqueueSVMMemcpy(queue, blocks, to, from, size, count, after, event)
        => |call| enqueue(call, blocks, || Work::CopyShared { from, to, bytes: size }),

    clEnqueueFillBuffer(queue, buffer, pattern, d, offset, size, count, after, event)
        => |call| enqueue(call, 0, || Work::Other("Fill", size)),
    clEnqueueFillImage(queue, image, colour, origin, region, count, after, event)
        => |call| enqueue(call, 0, || Work::Other("Fill", memory::image_bytes(image, region))),
    clEnqueueSVMMemFill(queue, address, pattern, d, size, count, after, event)
        => |call| enqueue(call, 0, || Work::Other("Fill", size)),
    clEnqueueMapBuffer(queue, buffer, blocks, flags, offset, size, count, after, event, status)
        => |call| enqueue(call.with_status_last(), blocks, || Work::Other("Map", size)),
    clEnqueueMapImage(queue, image, blocks, flags, origin, region, g, h, count, after, event, status)
        => |call| enqueue(call.with_status_last(), blocks, || {
            Work::Other("Map", memory::image_bytes(image, region))
        }),
    clEnqueueSVMMap(queue, blocks, flags, address, size, count, after, event)
        => |call| enqueue(call, blocks, || Work::Other("Map", size)),
    clEnqueueUnmapMemObject(queue, object, address, count, after, event)
        => |call| enqueue(call, 0, || Work::Other("Unmap", 0)),
    clEnqueueSVMUnmap(queue, address, count, after, event)
        => |call| enqueue(call, 0, || Work::Other("Unmap", 0)),
    clEnqueueSVMFree(queue, length, addresses, function, data, count, after, event)
        => memory::enqueue_free,
    clEnqueueMigrateMemObjects(queue, b, c, flags, count, after, event)
        => |call| enqueue(call, 0, || Work::Other("Migrate", 0)),
    clEnqueueSVMMigrateMem(queue, b, c, d, flags, count, after, event)
        => |call| enqueue(call, 0, || Work::Other("Migrate", 0)),
    clEnqueueAcquireGLObjects | clEnqueueAcquireEGLObjectsKHR(queue, b, c, count, after, event)
        => |call| enqueue(call, 0, || Work::Other("Acquire", 0)),
    clEnqueueReleaseGLObjects | clEnqueueReleaseEGLObjectsKHR(queue, b, c, count, after, event)
        => |call| enqueue(call, 0, || Work::Other("Release", 0)),
    clEnqueueBarrierWithWaitList(queue, count, after, event)
        => |call| enqueue(call, 0, || Work::Other("Barrier", 0)),
    clEnqueueMarkerWithWaitList(queue, count, after, event)
        => |call| enqueue(call, 0, || Work::Other("Marker", 0)),
    clEnqueueMarker(queue, event) => commands::enqueue_old_marker,
}
