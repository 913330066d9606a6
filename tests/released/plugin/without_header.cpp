// SPDX-License-Identifier: GPL-3.0-or-later
// What squares.cpp becomes when it is compiled with the header of release 0.1.0: the same symbols and events.
// It stands for a module that a user built then, and has not rebuilt.

struct Host {
    void* context;
    void (*send)(void* context, const char* event);
    int (*stopRequested)(void* context);
};

extern "C" __attribute__((visibility("default"))) int tensorbenchPluginVersion()
{
    return 1;
}

extern "C" __attribute__((visibility("default"))) void tensorbenchPluginRun(const char*, const Host* host)
{
    const char* const events[] = {
        R"({"event":"estimate","seconds":0.1})",
        R"({"event":"progress","fraction":0.5,"message":"Squaring"})",
        R"({"event":"log","text":"No remark."})",
        R"({"event":"warning","text":"Small."})",
        R"({"event":"text","text":"Squares\n"})",
        R"({"event":"environment","key":"interface","value":1})",
        (R"({"event":"table","name":"squares","title":"Squares","columns":[)"
         R"({"name":"side","unit":"","title":""},{"name":"area","unit":"B","title":"Area"}]})"),
        (R"({"event":"chart","id":"areas","kind":"line","title":"Areas","table":"squares",)"
         R"("x":"side","y":["area"],"series":"","options":{"y_log":true}})"),
        R"({"event":"rows","table":"squares","rows":[[1,1],[2,4],[3,9]]})",
        R"({"event":"summary","key":"large","value":"1152921504606846976"})",
        R"({"event":"headline","column":{"name":"room","unit":"B","title":"Room"},"value":1024})",
        R"({"event":"answer","text":"All square."})",
        R"({"event":"finished","status":"ok","error":""})"};
    for (const char* event : events) {
        if (host->stopRequested(host->context) == 0)
            host->send(host->context, event);
    }
}
