/* The engine as a whole. */
#include "docker/proxy/fields.h"
#include "docker/proxy/handlers.h"
#include "docker/proxy/images.h"
#include "docker/proxy/own.h"

static json_t *count_in_state(const json_t *containers, const char *states)
{
    json_int_t count = 0;
    size_t at;
    const json_t *container;
    json_array_foreach (containers, at, container)
        count += gf_matches(states, gf_json_text_at(container, "State"));
    return json_integer(count);
}

gboolean gf_serve_info(GfCall *call, GError **error)
{
    g_autoptr(json_t) own = gf_own_containers(call, error);
    g_autoptr(json_t) images = own ? gf_images_list(call, "", error) : NULL;
    json_t *info = images ? gf_call_ask(call, error) : NULL;
    json_object_set_new(info, "Images", json_integer((json_int_t)json_array_size(images)));
    json_object_update_new(info, json_pack("{s:o, s:o, s:o, s:o}", "Containers",
                                           count_in_state(own, ".*"), "ContainersRunning",
                                           count_in_state(own, "running"), "ContainersPaused",
                                           count_in_state(own, "paused"), "ContainersStopped",
                                           count_in_state(own, "created|exited|dead")));
    return gf_call_answer(call, GF_HTTP_OK, info);
}
