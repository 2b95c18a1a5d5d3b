#include "report/web/server/server.hpp"

#include <httplib.h>

namespace parscope::web {

void parscope_serve(const Service& service) {
    constexpr const char* loopback = "127.0.0.1";
    constexpr size_t threads = 32;  // each idle connection holds one, and a browser keeps six
    httplib::Server server;
    server.new_task_queue = [] { return new httplib::ThreadPool(threads); };
    // The library's own options would share the port with another process.
    server.set_socket_options([](socket_t socket) {
        const int yes = 1;
        setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    });
    server.set_tcp_nodelay(true);
    server.set_keep_alive_max_count(1000);
    server.set_payload_max_length(0);
    server.set_default_headers({{"Cache-Control", "no-store"},
                                {"X-Content-Type-Options", "nosniff"},
                                {"X-Frame-Options", "DENY"},
                                {"Cross-Origin-Resource-Policy", "same-origin"}});
    server.set_pre_routing_handler([&](const httplib::Request& request, httplib::Response& response) {
        const HttpResponse answer =
            request.method == "GET" || request.method == "HEAD"
                ? service.answer({request.get_header_value("Host"), request.path, request.has_param("fresh")})
                : HttpResponse{405, "text/plain", "The pages can only be read.\n"};
        response.status = answer.status;
        // A body that is set whole would be compressed, which for the page takes half a second.
        response.set_content_provider(answer.body.size(), answer.type,
                                      [body = answer.body](size_t offset, size_t length, httplib::DataSink& sink) {
                                          return offset <= body.size() &&
                                                 sink.write(body.data() + offset,
                                                            std::min(length, body.size() - offset));
                                      });
        return httplib::Server::HandlerResponse::Handled;
    });
    const int port = service.port == 0                             ? server.bind_to_any_port(loopback)
                     : server.bind_to_port(loopback, service.port) ? service.port
                                                                   : -1;
    if (port < 0) return;
    service.on_listening(port);
    server.listen_after_bind();
}

}  // namespace parscope::web
