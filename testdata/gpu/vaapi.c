// Calls the real libva. A display needs a device, so this program makes its own as libva-drm does,
// and built with DRIVER it is the driver that libva loads for it.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <va/va.h>
#include <va/va_backend.h>

#ifdef DRIVER
static VAStatus succeed(void) { return VA_STATUS_SUCCESS; }

static VAStatus put_image(VADriverContextP driver, VASurfaceID surface, VAImageID image, int a, int b,
                          unsigned c, unsigned d, int e, int f, unsigned g, unsigned h) {
    printf("put %u %u %d %d %u %u %d %d %u %u\n", surface, image, a, b, c, d, e, f, g, h);
    return VA_STATUS_ERROR_SURFACE_BUSY;
}

static VAStatus create_surfaces(VADriverContextP driver, unsigned format, unsigned width,
                                unsigned height, VASurfaceID *surfaces, unsigned count,
                                VASurfaceAttrib *attributes, unsigned attribute_count) {
    printf("surfaces %u %ux%u %u %p %u\n", format, width, height, count, attributes, attribute_count);
    surfaces[0] = 0x80000001;
    return VA_STATUS_SUCCESS;
}

VAStatus __vaDriverInit_1_0(VADriverContextP driver) {
    VAStatus (**functions)(void) = (void *)driver->vtable;
    for (size_t at = 0; at < sizeof *driver->vtable / sizeof *functions; at++) functions[at] = succeed;
    driver->vtable->vaPutImage = put_image;
    driver->vtable->vaCreateSurfaces2 = create_surfaces;
    driver->max_profiles = driver->max_entrypoints = driver->max_attributes = 1;
    driver->max_image_formats = driver->max_subpic_formats = 1;
    driver->str_vendor = "double";
    return VA_STATUS_SUCCESS;
}
#else
VADisplayContextP va_newDisplayContext(void);
VADriverContextP va_newDriverContext(VADisplayContextP);

static int is_valid(VADisplayContextP display) { return 1; }
static void destroy(VADisplayContextP display) {}

static VAStatus name_driver(VADisplayContextP display, char **name) {
    *name = strdup("double");
    return VA_STATUS_SUCCESS;
}

void decode(VADisplay display, VASurfaceID surface) {
    VABufferID buffer = 3;
    printf("frame %d", vaBeginPicture(display, 2, surface));
    printf(" %d", vaRenderPicture(display, 2, &buffer, 1));
    printf(" %d", vaEndPicture(display, 2));
    printf(" %d\n", vaSyncSurface(display, surface));
}

int main(void) {
    int major, minor;
    printf("no display: %d\n", vaInitialize(NULL, &major, &minor));
    VADisplayContextP display = va_newDisplayContext();
    va_newDriverContext(display);
    display->vaIsValid = is_valid;
    display->vaDestroy = destroy;
    display->vaGetDriverName = name_driver;
    printf("display: %d\n", vaInitialize(display, &major, &minor));

    VASurfaceID surface;
    vaCreateSurfaces(display, VA_RT_FORMAT_YUV420, 640, 480, &surface, 1, NULL, 0);
    for (int frame = 0; frame < 3; frame++) decode(display, surface);
    printf("%d\n", vaPutImage(display, surface, 4, -5, 6, 7, 8, -9, 10, 11, 12));
    return vaTerminate(display);
}
#endif
