//! The calls of libva that decode, encode or move pictures, each with its arguments and its result.

use rocprof_sys_settings::{Category, Settings};

use super::typed::{self, functions};
use crate::hooks::got::Hook;
use crate::image::Image;

functions! { HOOKS in VAAPI:
    vaInitialize(dpy: Pointer, major_version: Pointer, minor_version: Pointer) -> Int;
    vaTerminate(dpy: Pointer) -> Int;
    vaDisplayIsValid(dpy: Pointer) -> Int;
    vaQueryConfigProfiles(dpy: Pointer, profile_list: Pointer, num_profiles: Pointer) -> Int;
    vaQueryConfigEntrypoints(
        dpy: Pointer, profile: Int, entrypoint_list: Pointer, num_entrypoints: Pointer
    ) -> Int;
    vaGetConfigAttributes(
        dpy: Pointer, profile: Int, entrypoint: Int, attrib_list: Pointer, num_attribs: Int
    ) -> Int;
    vaCreateConfig(
        dpy: Pointer, profile: Int, entrypoint: Int, attrib_list: Pointer, num_attribs: Int,
        config_id: Pointer
    ) -> Int;
    vaDestroyConfig(dpy: Pointer, config_id: Unsigned) -> Int;
    vaQuerySurfaceAttributes(
        dpy: Pointer, config: Unsigned, attrib_list: Pointer, num_attribs: Pointer
    ) -> Int;
    vaCreateSurfaces(
        dpy: Pointer, format: Unsigned, width: Unsigned, height: Unsigned, surfaces: Pointer,
        num_surfaces: Unsigned, attrib_list: Pointer, num_attribs: Unsigned
    ) -> Int;
    vaDestroySurfaces(dpy: Pointer, surfaces: Pointer, num_surfaces: Int) -> Int;
    vaCreateContext(
        dpy: Pointer, config_id: Unsigned, picture_width: Int, picture_height: Int, flag: Int,
        render_targets: Pointer, num_render_targets: Int, context: Pointer
    ) -> Int;
    vaDestroyContext(dpy: Pointer, context: Unsigned) -> Int;
    vaCreateBuffer(
        dpy: Pointer, context: Unsigned, buffer_type: Int, size: Unsigned, num_elements: Unsigned,
        data: Pointer, buf_id: Pointer
    ) -> Int;
    vaMapBuffer(dpy: Pointer, buf_id: Unsigned, pbuf: Pointer) -> Int;
    vaUnmapBuffer(dpy: Pointer, buf_id: Unsigned) -> Int;
    vaDestroyBuffer(dpy: Pointer, buffer_id: Unsigned) -> Int;
    vaAcquireBufferHandle(dpy: Pointer, buf_id: Unsigned, buf_info: Pointer) -> Int;
    vaReleaseBufferHandle(dpy: Pointer, buf_id: Unsigned) -> Int;
    vaExportSurfaceHandle(
        dpy: Pointer, surface_id: Unsigned, mem_type: Unsigned, flags: Unsigned, descriptor: Pointer
    ) -> Int;
    vaBeginPicture(dpy: Pointer, context: Unsigned, render_target: Unsigned) -> Int;
    vaRenderPicture(dpy: Pointer, context: Unsigned, buffers: Pointer, num_buffers: Int) -> Int;
    vaEndPicture(dpy: Pointer, context: Unsigned) -> Int;
    vaSyncSurface(dpy: Pointer, render_target: Unsigned) -> Int;
    vaSyncSurface2(dpy: Pointer, surface: Unsigned, timeout_ns: Size) -> Int;
    vaSyncBuffer(dpy: Pointer, buf_id: Unsigned, timeout_ns: Size) -> Int;
    vaQuerySurfaceStatus(dpy: Pointer, render_target: Unsigned, status: Pointer) -> Int;
    vaQueryImageFormats(dpy: Pointer, format_list: Pointer, num_formats: Pointer) -> Int;
    vaCreateImage(dpy: Pointer, format: Pointer, width: Int, height: Int, image: Pointer) -> Int;
    vaDestroyImage(dpy: Pointer, image: Unsigned) -> Int;
    vaGetImage(
        dpy: Pointer, surface: Unsigned, x: Int, y: Int, width: Unsigned, height: Unsigned,
        image: Unsigned
    ) -> Int;
    vaPutImage(
        dpy: Pointer, surface: Unsigned, image: Unsigned, src_x: Int, src_y: Int,
        src_width: Unsigned, src_height: Unsigned, dest_x: Int, dest_y: Int, dest_width: Unsigned,
        dest_height: Unsigned
    ) -> Int;
    vaDeriveImage(dpy: Pointer, surface: Unsigned, image: Pointer) -> Int;
}

pub(crate) fn hooks(settings: &Settings, images: &[Image]) -> Vec<&'static Hook> {
    let hooks = if settings.records(Category::VAAPI) { HOOKS } else { &[] };
    typed::reaching("libva", hooks, images)
}
