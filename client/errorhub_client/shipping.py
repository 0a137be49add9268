from errorhub_client.connection import Connection


class ShippingRoutes(Connection):
    pass
