package esctl;

import java.util.Collection;
import java.util.List;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.elasticsearch.Build;
import org.elasticsearch.action.*;
import org.elasticsearch.action.support.*;
import org.elasticsearch.client.internal.node.NodeClient;
import org.elasticsearch.cluster.metadata.IndexNameExpressionResolver;
import org.elasticsearch.cluster.node.DiscoveryNodes;
import org.elasticsearch.cluster.service.ClusterService;
import org.elasticsearch.common.io.stream.NamedWriteableRegistry;
import org.elasticsearch.common.settings.*;
import org.elasticsearch.common.util.concurrent.EsExecutors;
import org.elasticsearch.features.NodeFeature;
import org.elasticsearch.index.IndexVersion;
import org.elasticsearch.injection.guice.Inject;
import org.elasticsearch.plugins.*;
import org.elasticsearch.rest.*;
import org.elasticsearch.rest.action.RestBuilderListener;
import org.elasticsearch.tasks.Task;
import org.elasticsearch.transport.TransportService;
import org.elasticsearch.xcontent.XContentBuilder;

/** Answers GET /, as the rest-root module does in a full distribution. */
public class RootEndpoint extends Plugin implements ActionPlugin {
    /** Does nothing, but makes the request need the same privilege as the real one. */
    static final ActionType<ActionResponse.Empty> MAIN = new ActionType<>("cluster:monitor/main");

    public static class Permit extends TransportAction<Request, ActionResponse.Empty> {
        @Inject
        public Permit(ActionFilters filters, TransportService transport) {
            super(MAIN.name(), filters, transport.getTaskManager(), EsExecutors.DIRECT_EXECUTOR_SERVICE);
        }

        @Override
        protected void doExecute(Task task, Request request, ActionListener<ActionResponse.Empty> listener) {
            listener.onResponse(ActionResponse.Empty.INSTANCE);
        }
    }

    public static class Request extends ActionRequest {
        @Override
        public ActionRequestValidationException validate() {
            return null;
        }
    }

    private ClusterService cluster;

    @Override
    public Collection<?> createComponents(PluginServices services) {
        cluster = services.clusterService();
        return List.of();
    }

    @Override
    @SuppressWarnings({ "rawtypes", "unchecked" }) // the type parameters differ between releases
    public List getActions() {
        return List.of(new ActionHandler(MAIN, Permit.class));
    }

    @Override
    public List<RestHandler> getRestHandlers(Settings settings, NamedWriteableRegistry registry, RestController controller,
        ClusterSettings clusterSettings, IndexScopedSettings indexSettings, SettingsFilter filter,
        IndexNameExpressionResolver resolver, Supplier<DiscoveryNodes> nodes, Predicate<NodeFeature> features) {
        return List.of(new Handler());
    }

    class Handler extends BaseRestHandler {
        @Override
        public String getName() {
            return "main_action";
        }

        @Override
        public List<Route> routes() {
            return List.of(new Route(RestRequest.Method.GET, "/"), new Route(RestRequest.Method.HEAD, "/"));
        }

        @Override
        protected RestChannelConsumer prepareRequest(RestRequest request, NodeClient client) {
            return channel -> client.execute(MAIN, new Request(), new RestBuilderListener<ActionResponse.Empty>(channel) {
                @Override
                public RestResponse buildResponse(ActionResponse.Empty permitted, XContentBuilder json) throws Exception {
                    json.startObject()
                        .field("name", cluster.getNodeName())
                        .field("cluster_name", cluster.getClusterName().value())
                        .field("cluster_uuid", cluster.state().metadata().clusterUUID())
                        .startObject("version")
                        .field("number", Build.current().qualifiedVersion())
                        .field("build_flavor", Build.current().flavor())
                        .field("build_hash", Build.current().hash())
                        .field("lucene_version", IndexVersion.current().luceneVersion().toString())
                        .endObject()
                        .field("tagline", "You Know, for Search")
                        .endObject();
                    return new RestResponse(RestStatus.OK, json);
                }
            });
        }
    }
}
