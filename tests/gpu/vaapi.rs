//! The calls of the real libva, with a double for its driver.

use rocprof_sys_harness::Scratch;

#[test]
fn each_call_is_there_once_and_its_arguments_reach_the_driver_and_the_trace() {
    let scratch = Scratch::new();
    scratch.compile("gcc -shared -fPIC -DDRIVER", "gpu/vaapi.c", "double_drv_video.so");
    scratch.compile("gcc -O0 -lva", "gpu/vaapi.c", "app");
    scratch.instrument("-i 0", "app", "app.inst");
    let command = |program| scratch.command(program).env("LIBVA_DRIVERS_PATH", ".");
    let original = command("./app").succeed();
    assert!(original.stdout.contains("put 2147483649 4 -5 6 7 8 -9 10 11 12\n16\n"), "{original}");
    command("./app.inst").run().assert_same_behaviour(&original);

    let trace = scratch.trace();
    assert_eq!(
        trace.texts(
            "select caller.name || ' > ' || call.name || ' = ' || count(*)
             from slice call join slice caller on caller.id = call.parent_id
             where call.category = 'vaapi' group by caller.name, call.name order by min(call.ts)"
        ),
        [
            "main > vaInitialize = 2",
            "main > vaCreateSurfaces = 1",
            "decode > vaBeginPicture = 3",
            "decode > vaRenderPicture = 3",
            "decode > vaEndPicture = 3",
            "decode > vaSyncSurface = 3",
            "main > vaPutImage = 1",
            "main > vaTerminate = 1",
        ]
    );
    let arguments = trace.texts(
        "select substr(key, 7) || '=' || int_value from args join slice using (arg_set_id)
         where name = 'vaPutImage' and key glob 'debug.*' and key != 'debug.dpy' order by key",
    );
    assert_eq!(
        arguments.join(" "),
        "dest_height=12 dest_width=11 dest_x=-9 dest_y=10 image=4 return=16 src_height=8 \
         src_width=7 src_x=-5 src_y=6 surface=2147483649"
    );

    scratch.remove_outputs();
    command("./app.inst").env("ROCPROFSYS_DISABLE_CATEGORIES", "vaapi").succeed();
    assert_eq!(["decode", "vaEndPicture"].map(|name| scratch.profile().calls(name)), [3, 0]);
}
